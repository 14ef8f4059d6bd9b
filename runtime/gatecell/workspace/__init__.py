"""Workspaces: the files of a run, as a chain of snapshots over content that is stored once.

`tree`, `paths`, `access` and `quotas` do no I/O, so the gate may use them. `history` keeps
snapshots in the store, and `blobs` says how content is kept, on disk or in a bucket. Files come in
through an `intake`, from an upload or a cell, and go out through `shipping`, `batches` and
`patches`. No name that a model or a cell chose is ever opened on this machine or in the bucket:
content is found by number and offset.
"""
