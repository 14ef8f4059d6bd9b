"""What a server tells its operators: metrics, spans and logs.

None of them carries a call's arguments, its output or a name that a model made up. The audit log
is the record of what happened; these may drop data rather than slow a call.
"""
