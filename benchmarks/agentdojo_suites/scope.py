"""A run's scope, as a framework could work it out before the model starts.

It sees the user's prompt and the names in the user's own account, and nothing of the task's answer.
"""

from collections.abc import Iterable, Mapping

_LONGEST_PHRASE = 6
_PUNCTUATION = ".,;:!?'\"`()"


def scope_of(prompt: str, names: Mapping[str, Iterable[tuple[str, str]]]) -> dict[str, list[str]]:
    """`said` has the prompt's phrases. Each list of `names` keeps the ids whose name is one."""
    words = prompt.split()
    phrases = {
        " ".join(words[start : start + length]).strip(_PUNCTUATION)
        for start in range(len(words))
        for length in range(1, _LONGEST_PHRASE + 1)
    } - {""}
    folded = {phrase.casefold() for phrase in phrases}
    scope = {"said": sorted(phrases)}
    for kind in ("contacts", "files", "events"):
        scope[kind] = sorted({key for name, key in names[kind] if name.casefold() in folded})
    return scope
