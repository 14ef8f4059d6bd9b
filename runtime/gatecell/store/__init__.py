"""What the server keeps: tables, their migrations, and the audit chain.

`Store` owns the connections and the commits. Each of the other modules holds the statements of one
table, as functions of a `Transaction`, so that callers can put several in one commit.
"""
