"""What runs inside a cell, and the wire format that it shares with the server.

One interpreter starts and forks at once. The parent stays PID 1 (`supervisor`): it alone holds the
stream, and it relays output and connections. The child (`worker`) imports the profile's preloads,
waits for the job and becomes the tool.

This code is copied into images under another package name and runs on their Python (3.9 or later),
so it uses relative imports and the standard library only. Every cell pays for every import: prefer
the built-in module (`_socket`, `_signal`) to its wrapper, and never import `typing` at run time.
"""
