"""A call's way out: what it may reach, and the proxy that holds it to that.

`grants` turns a tool's rules and a call's arguments into a grant, without I/O. `broker` is made
once per config and opens a `session` for each call. A session serves the tool's connections:
each request is parsed (`messages`), checked against the grant, given an address of a permitted
class (`addresses`, `upstreams`), recorded, and only then written anew to the upstream
(`exchange`), whose answer is scrubbed of secrets (`scrubbing`). What does not happen has a
reason in `refusals`.

This module imports nothing, so that the gate can use `grants` without loading TLS.
"""
