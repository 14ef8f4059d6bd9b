"""Doors for agent frameworks, model APIs and MCP. Each is a client of the server, and no more.

Importing this package loads no framework: each has a module of its own.
"""
