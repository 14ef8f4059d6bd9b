"""Shows what a config decides, with no server, engine or secret.

Every answer comes from the gate itself. `explain` takes one call through its steps, `cases` holds
it to an operator's expectations, and `replay` gives it the calls of an audit export.
"""
