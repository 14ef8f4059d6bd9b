"""Our own images, as described by the folders of `images/`."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from gatecell import assets

NAMESPACE = "gatecell/"
DIGEST_LABEL = "gatecell.recipe"
PARENT_LABEL = "gatecell.parent"


@dataclass(frozen=True)
class Recipe:
    folder: Path

    @property
    def name(self) -> str:
        return NAMESPACE + self.folder.name

    @property
    def base(self) -> str:
        """The image that this one starts from, which its Dockerfile gives as `ARG BASE=`."""
        dockerfile = (self.folder / "Dockerfile").read_text()
        return str(re.findall(r"^ARG BASE=(\S+)", dockerfile, re.MULTILINE)[0])

    @property
    def parent(self) -> "Recipe | None":
        return find(self.base)

    @property
    def files(self) -> list[Path]:
        # Installers compile every Python file of a wheel, a recipe's too.
        found = self.folder.rglob("*")
        return sorted(path for path in found if path.is_file() and path.suffix != ".pyc")

    @property
    def digest(self) -> str:
        """Changes with any file of this recipe or of one beneath it."""
        digest = hashlib.sha256(self.parent.digest.encode() if self.parent else b"")
        for path in self.files:
            digest.update(path.relative_to(self.folder).as_posix().encode() + b"\0")
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        return digest.hexdigest()


def every() -> list[Recipe]:
    return [Recipe(file.parent) for file in sorted(assets.folder("images").glob("*/Dockerfile"))]


def find(name: str) -> Recipe | None:
    return next((recipe for recipe in every() if recipe.name == name.removesuffix(":latest")), None)
