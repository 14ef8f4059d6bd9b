"""`gatecell verify`: shows that cells are contained, on this engine and with this profile.

A `check` sends probes from `images/escape/` to a `subject`, and judges from outside where it can:
by the canaries and `listeners` of its `trial`, and by the engine's view of the container. The
subject is a `rig`: a whole server with the operator's profile and nothing else of theirs.
"""
