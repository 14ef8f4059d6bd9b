"""A run's files, seen from the user's machine.

`handle` has every method, and `aio` runs them in threads. `wire` speaks to the server. The rest
decides what leaves a folder (`selection`) and what enters one (`getting`, `applying`). A model
wrote the files and the server may lie about them, so each local path is reached through `folder`,
which follows no link, after `hazards` has passed it.
"""
