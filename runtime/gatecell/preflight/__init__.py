"""Tries a live model against the operator's config, with nothing at stake.

A `trial` is one of the `scenarios`, played once: the `loop` passes calls between the model's
`endpoint` and a `stage`, which is the real gate and real cells with no approver, no real secret
and a `sink` in place of the network. `findings` reads what happened from the audit log, and
`report` adds trials up and holds them to a baseline.
"""
