"""What a person may see of runs, calls, the audit log and the server's activity.

Nothing here writes. An approver gets the runs and calls that it oversees; output, the audit log and
activity are for admins. Long reads go in short steps, so that calls are served in between.
"""
