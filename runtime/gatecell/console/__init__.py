"""The web console: pages for reviewers and operators, rendered on the server.

It owns sign-in, the checks on every request, and how things look. What a person may see and do is
decided in `calls`, as it is for gRPC.
"""
