"""The JSON Schema of `gatecell.yaml`, for editors.

pydantic describes what the models hold. This describes what people write, which differs wherever
a model reads text into something else.
"""

import ast
import inspect
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from gatecell.builtins.catalog import BUILTINS
from gatecell.config.base import NAME, Section
from gatecell.config.root import Config
from gatecell.units import format_duration, format_size


def _text(pattern: str, *examples: str) -> JsonSchemaValue:
    return {"type": "string", "pattern": pattern, "examples": list(examples)}


_NUMBER = r"(\d+(\.\d+)?|\.\d+)"
_DURATION = rf"^\s*{_NUMBER}(\s*[A-Za-z]+\s*{_NUMBER})*\s*[A-Za-z]*\s*$"
_POSITIVE = {"type": "number", "exclusiveMinimum": 0}
_ADDRESS = _text(r"^(unix:.+|.+:\d+)$", "127.0.0.1:7411")
_WRITTEN_AS: dict[str, JsonSchemaValue] = {
    "parse_size": {
        "anyOf": [_text(rf"^\s*{_NUMBER}\s*([kmgtKMGT][iI]?)?[bB]?\s*$", "512MiB"), _POSITIVE]
    },
    "parse_duration": {"anyOf": [_text(_DURATION, "30s"), _POSITIVE]},
    "parse_rate": _text(r"^\s*\d+\s*(/|[pP][eE][rR]\s)", "600/min"),
    "Address.parse": _ADDRESS,
    "_address_or_off": {"anyOf": [_ADDRESS, {"enum": ["off", False]}]},
    "_read_function": _text(r"^.+:[^:]+$", "tools.py:lookup"),
    "_word": {"type": ["string", "integer"]},
}
"""What each function that reads a value accepts."""
_ALSO_A_LINE = ("EgressRule", "UpstreamProxy")
_FORMATS = {"parse_size": format_size, "parse_duration": format_duration}


def json_schema() -> dict[str, Any]:
    schema: dict[str, Any] = _standard(Config.model_json_schema(schema_generator=_AsWritten))
    schema["$defs"]["Tool"]["properties"]["builtin"]["anyOf"][0]["enum"] = sorted(BUILTINS)
    return {"$schema": _AsWritten.schema_dialect, **schema, "title": "gatecell.yaml"}


class _AsWritten(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        written = _WRITTEN_AS.get(_function(schema))
        return dict(written) if written else super().function_before_schema(schema)

    def function_after_schema(
        self, schema: core_schema.AfterValidatorFunctionSchema
    ) -> JsonSchemaValue:
        if _function(schema) == "check_name":
            return {"type": "string", "pattern": f"^{NAME}$"}
        return super().function_after_schema(schema)

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        made = super().dict_schema(schema)
        if "patternProperties" in made:
            [(pattern, made["additionalProperties"])] = made.pop("patternProperties").items()
            made["propertyNames"] = {"pattern": pattern}
        return made

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A default is shown as one would write it, or not at all."""
        made, default = super().default_schema(schema), schema.get("default")
        if isinstance(default, int | float) and (written := _format_of(schema["schema"])):
            made["default"] = written(default)
        elif hasattr(default, "_fields"):
            made["default"] = str(default)
        elif default is None or isinstance(default, BaseModel):
            made.pop("default", None)
        return made

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        made, model = super().model_schema(schema), schema["cls"]
        if not issubclass(model, Section):
            return made
        for name, field in model.model_fields.items():
            if meaning := _meanings(model).get(name):
                made["properties"][field.alias or name]["description"] = meaning
        kinds = ["object"]
        if "required" not in made and model is not Config:
            kinds.append("null")
        if model.__name__ in _ALSO_A_LINE:
            kinds.append("string")
        made["type"] = kinds
        return made


def _standard(node: Any) -> Any:
    """Without pydantic's own keywords, at which a strict validator would stop."""
    if isinstance(node, list):
        return [_standard(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: _standard(value)
        for key, value in node.items()
        if isinstance(value, dict) or key not in ("format", "gt", "ge", "le")
    }


def _function(schema: Any) -> str:
    return getattr(schema.get("function", {}).get("function"), "__qualname__", "")


def _format_of(schema: Any) -> Any:
    while schema and _function(schema) not in _FORMATS:
        schema = schema.get("schema")
    return schema and _FORMATS[_function(schema)]


@cache
def _meanings(model: type[Section]) -> dict[str, str]:
    """The docstring under each field. Read here, so that no server pays for it as it starts."""
    if model is Section:
        return {}
    [definition] = ast.parse(inspect.getsource(model)).body
    assert isinstance(definition, ast.ClassDef)
    found = dict(_meanings(model.__base__))
    for field, following in pairwise(definition.body):
        match field, following:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = " ".join(text.split())
    return found
