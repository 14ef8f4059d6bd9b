"""The images that gatecell derives from an operator's: made once, and removed when long unused.

Each is tagged `DIGEST-ID-DAY`: what went into it, its own id, and the day of its last use. A
running server keeps that day current, so another can tell what is safe to remove.
"""

import hashlib
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

import docker
import docker.errors

LABEL = "gatecell.derived"
KEPT_FOR = timedelta(days=30)
Kind = Literal["flattened", "with-packages", "with-guest"]

_TAG = re.compile(r"(gatecell/[\w-]+:[0-9a-f]{20})-[0-9a-f]{8}-(\d{8})$")


class Derived:
    def __init__(self, api: docker.APIClient) -> None:
        self._api = api
        self._taken: dict[str, str] = {}

    def take(self, kind: Kind, inputs: object, make: Callable[[Mapping[str, str]], str]) -> str:
        """The id of the image for `inputs`. `make` gets the labels for all that it makes."""
        name = f"gatecell/{kind}:{hashlib.sha256(repr(inputs).encode()).hexdigest()[:20]}"
        found = {each["Id"]: _tags(each) for each in self._listing()}
        # Two servers may have made it at once. Each keeps its own, and later ones agree.
        image = min((each for each in found for tag in found[each] if tag[1] == name), default=None)
        taken = image or make({LABEL: kind})
        self._taken[taken] = name
        self._mark(taken, name, found.get(taken, []))
        if not image:
            self._clear()
        return taken

    def renew(self) -> None:
        """Mark all that was taken as used today."""
        for image in self._listing():
            if name := self._taken.get(image["Id"]):
                self._mark(image["Id"], name, _tags(image))

    def _mark(self, image: str, name: str, tags: list[re.Match[str]]) -> None:
        today = f"{datetime.now(UTC):%Y%m%d}"
        if all(tag[2] < today for tag in tags):
            repository, _, digest = name.partition(":")
            self._api.tag(image, repository, f"{digest}-{image[-8:]}-{today}")
            for tag in tags:
                self._remove(tag.string)

    def _clear(self) -> None:
        oldest = datetime.now(UTC).date() - KEPT_FOR
        for image in self._listing():
            for tag in _tags(image):
                if date.fromisoformat(tag[2]) < oldest:
                    self._remove(tag.string)
            # The steps beneath an image come to light, nameless, once it has gone.
            nameless = set(image["RepoTags"] or ()) <= {"<none>:<none>"}
            if nameless and datetime.fromtimestamp(image["Created"], UTC).date() < oldest:
                self._remove(image["Id"])

    def _remove(self, name: str) -> None:
        # The engine refuses while a container uses it. What lies beneath may be the operator's.
        with suppress(docker.errors.APIError):
            self._api.remove_image(name, noprune=True)

    def _listing(self) -> list[dict[str, Any]]:
        return list(self._api.images(filters={"label": LABEL}))


def _tags(image: Mapping[str, Any]) -> list[re.Match[str]]:
    return [match for tag in image["RepoTags"] or () if (match := _TAG.search(tag))]
