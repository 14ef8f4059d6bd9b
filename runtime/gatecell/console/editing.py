"""A reviewer's changes to a call's arguments, as the fields of a form."""

import json
from typing import NamedTuple

from starlette.datastructures import FormData

from gatecell.console import text
from gatecell.errors import BadRequest
from gatecell.gate.arguments.text import as_json, decode
from gatecell.gate.refusal import Refusal


class Field(NamedTuple):
    name: str
    """As JSON, like any text that must come back from a browser unchanged."""
    value: str
    is_json: bool
    omitted: bool = False

    @property
    def label(self) -> str:
        return str(json.loads(self.name))


def fields_for(arguments: str) -> list[Field]:
    """A string is edited as it stands, unless that would hide some of it."""
    return [
        Field(json.dumps(name), value, False)
        if not is_json and text.is_plain(value)
        else Field(
            json.dumps(name), text.spelt_out(value if is_json else text.as_json(value)), True
        )
        for name, value, is_json in text.arguments(arguments)
    ]


def fields_in(form: FormData) -> list[Field]:
    names, values, in_json, omitted = (
        [str(value) for value in form.getlist(key)] for key in ("name", "value", "json", "omit")
    )
    if len(names) != len(values) or not all(isinstance(_parse(n, "A name"), str) for n in names):
        raise BadRequest("The form cannot be read.")
    return [Field(n, v, n in in_json, n in omitted) for n, v in zip(names, values, strict=True)]


def arguments_of(fields: list[Field], added: str) -> str:
    """`added` is a JSON object of further arguments, or blank."""
    more = _parse(added.strip() or "{}", "What you added")
    if not isinstance(more, dict):
        raise BadRequest('What you added must be a JSON object, like {"limit": 10}.')
    kept = {
        field.label: _parse(field.value, repr(field.label)) if field.is_json else field.value
        for field in fields
        if not field.omitted
    }
    if twice := kept.keys() & more.keys():
        raise BadRequest(f"{min(twice)!r} is given twice.")
    return as_json(kept | more)


def _parse(value: str, what: str) -> object:
    """As strictly as the gate, or a key that the reviewer gave twice would lose one value."""
    try:
        return decode(value)
    except Refusal as error:
        raise BadRequest(f"{what} cannot be read. {error}") from None
