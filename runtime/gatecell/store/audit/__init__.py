"""The audit log: one hash chain per server, over salted digests of the records' payloads.

A record's header is in the chain for good. Its payload, which holds arguments and the subject, is
in the chain only by digest, so it can be erased and the chain still be checked.
"""
