"""How a validator says no."""

from collections.abc import Callable, Sequence

from gatecell.config.base import Mistake
from gatecell.errors import GatecellError
from gatecell.globs import BadGlob


class Objection(GatecellError):
    """Ends the sentence "Argument 'x' ...".

    `problem` holds nothing of the value. The part at fault travels apart, as `part`, so that it
    can be left out for a sensitive argument.
    """

    def __init__(self, problem: str, part: str = "", *, hint: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.part = part
        self.hint = hint


class Question(Objection):
    """An objection that a person may overrule."""


def from_globs[Built](build: Callable[[], Built], **lists: Sequence[str]) -> Built:
    """What `build` makes, with a bad glob reported at its place in the config's `lists`."""
    try:
        return build()
    except BadGlob as error:
        key = next(key for key, globs in lists.items() if error.glob in globs)
        raise Mistake(str(error), key, lists[key].index(error.glob)) from None
