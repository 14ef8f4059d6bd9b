"""Moves a deployment's state while no call is made on it: `migration` and `backups`.

Each first makes an `image`, a private SQLite copy of the store. The `content` that the image names
is carried over and checked, the image is amended, and its rows go over last, in one transaction.
So a target is whole or still empty, and the source is only read.
"""
