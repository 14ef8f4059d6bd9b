"""The MCP server: one caller's tools, offered to MCP clients through the Python client.

`door` speaks the protocol, and `stdio` and `http` carry it. `calling` takes a call to the server,
which `reach` finds, and `tickets` remembers the calls that wait for a person.
"""
