"""Tells from a workspace's log what the user put in and what the run made of it."""

from collections import defaultdict

from gatecell.client.workspace.values import File, Snapshot


class Origins:
    """As of one snapshot."""

    def __init__(self, log: list[Snapshot], number: int) -> None:
        self.uploaded: dict[str, tuple[int, File]] = {}
        """Each path as it was last uploaded, with that snapshot's number."""
        self.made: defaultdict[str, set[object]] = defaultdict(set)
        """The contents that calls have given each path since that upload."""
        replaced: set[str] = set()
        for snapshot in reversed(log):
            if snapshot.cause == "call" or snapshot.merged:
                for kind, file in snapshot.changes:
                    if kind in ("added", "modified") and file.path not in self.uploaded:
                        self.made[file.path].add(file.content)
            if snapshot.number > number:
                continue
            if snapshot.cause == "restore":
                # The uploads that it undid say nothing of what the run has changed.
                number = snapshot.source
            elif snapshot.cause == "upload" and not snapshot.merged:
                for kind, file in snapshot.changes:
                    if kind == "removed":
                        replaced.add(file.path)
                    elif file.path not in replaced:
                        self.uploaded.setdefault(file.path, (snapshot.number, file))
