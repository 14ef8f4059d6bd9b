"""Checks a condition against the types of its variables.

CEL knows the fields only of protobuf messages, so each object with declared members is described
as one. The messages serve this check alone: conditions are evaluated on plain maps.
"""

import re
from functools import lru_cache

from cel_expr_python import cel
from cel_expr_python.ext import ext_strings
from google.protobuf import descriptor_pool, struct_pb2, wrappers_pb2
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from gatecell.config.base import Mistake
from gatecell.gate.rules.variables import DYN, Kind

_SCALARS = {
    "string": (Field.TYPE_STRING, "StringValue"),
    "int": (Field.TYPE_INT64, "Int64Value"),
    "double": (Field.TYPE_DOUBLE, "DoubleValue"),
    "bool": (Field.TYPE_BOOL, "BoolValue"),
}
_FAULT = re.compile(r"ERROR: <input>:(-?\d+):(-?\d+): (.*)")
_NUMBER = r"(?:wrapper\()?(?:int|uint|double)\)?"
# The checker is stricter than evaluation, where numbers of any type compare by value, and objects
# are maps that can be indexed, searched and measured.
_HARMLESS = re.compile(
    r"found no matching overload for (?:"
    rf"'(?:_[<>=!]=?_|@in)' applied to '\({_NUMBER}, (?:list\()?{_NUMBER}\)?\)'"
    r"|'_\[_\]' applied to '\(object\d+, (?:string|dyn)\)'"
    r"|'@in' applied to '\((?:string|dyn), object\d+\)'"
    r"|'size' applied to '(?:\(object\d+\)|object\d+\.\(\))')"
)


def check_types(expression: str, scope: Kind) -> None:
    environment, objects = _environment(scope)
    try:
        result = environment.compile(expression).return_type()
    except RuntimeError as error:
        for line, column, fault in _FAULT.findall(str(error)) or [("1", "1", str(error))]:
            if not _HARMLESS.match(fault):
                where = f"column {column}" if line == "1" else f"line {line}, column {column}"
                raise Mistake(f"at {where} of the rule: {_explained(fault, objects)}") from None
    else:
        if result not in (cel.Type.BOOL, cel.Type.DYN):
            raise Mistake(
                "a rule must be true or false: write a comparison, like args.amount > 100"
            )


def _explained(fault: str, objects: dict[str, Kind]) -> str:
    if found := re.match(r"undefined field ('.*') not found in struct '(\w+)'", fault):
        known = ", ".join(name for name, _ in objects[found[2]].fields) or "nothing"
        return f"there is no {found[1]} here: use one of {known}"
    if found := re.match(r"undeclared reference to ('[^']*')", fault):
        return (
            f"{found[1]} is unknown: the variables are args, caller, run and subject, and the"
            " functions are CEL's, such as size, contains, startsWith and lowerAscii"
        )
    if fault.startswith("Syntax error"):
        return f"{fault}; CEL's operators are written ==, !=, &&, || and !"
    if found := re.match(r"found no matching overload for '(.*)' applied to '(.*)'", fault):
        mixed = "int" in found[2] and "double" in found[2]
        fix = "write 2.0 for 2, or double(x) for x" if mixed else "use the types of the parameters"
        types = re.sub(r"object\d+", "object", found[2])
        return f"{found[1].strip('_@')!r} does not apply to {types}: {fix}"
    return fault


@lru_cache(maxsize=64)
def _environment(scope: Kind) -> tuple[cel.Env, dict[str, Kind]]:
    imported = (struct_pb2.DESCRIPTOR, wrappers_pb2.DESCRIPTOR)
    file = FileDescriptorProto(name="rules.proto", dependency=[one.name for one in imported])
    objects: dict[str, Kind] = {}

    def message(kind: Kind) -> str:
        name = f"object{len(objects)}"
        objects[name] = kind
        described = file.message_type.add(name=name)
        for number, (key, member) in enumerate(kind.fields, 1):
            if not re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII):
                continue
            field = described.field.add(name=key, number=number, json_name=f"f{number}")
            field.label = Field.LABEL_OPTIONAL
            if member.name == "list" and not member.nullable:
                field.label, member = Field.LABEL_REPEATED, member.item or DYN
            elif member.name == "map" and not member.nullable and not member.fields:
                entry = described.nested_type.add(name=_entry_name(key))
                entry.options.map_entry = True
                entry.field.add(name="key", number=1, type=Field.TYPE_STRING)
                describe(entry.field.add(name="value", number=2), member.item or DYN)
                field.label, field.type = Field.LABEL_REPEATED, Field.TYPE_MESSAGE
                field.type_name = f".{name}.{entry.name}"
                continue
            describe(field, member)
        return name

    def describe(field: Field, kind: Kind) -> None:
        scalar, wrapper = _SCALARS.get(kind.name, (None, "Value"))
        if scalar and not kind.nullable:
            field.type = scalar
            return
        if not kind.nullable:
            wrapper = {"list": "ListValue", "map": "Struct"}.get(kind.name, wrapper)
        field.type = Field.TYPE_MESSAGE
        field.type_name = f".{message(kind)}" if kind.fields else f".google.protobuf.{wrapper}"

    declared = {name: cel.Type(message(kind)) for name, kind in scope.fields}
    pool = descriptor_pool.DescriptorPool()
    for one in imported:
        pool.AddSerializedFile(one.serialized_pb)
    pool.AddSerializedFile(file.SerializeToString())
    environment = cel.NewEnv(
        descriptor_pool=pool,
        variables=declared | {"subject": cel.Type.STRING},
        extensions=[ext_strings.ExtStrings()],
    )
    return environment, objects


def _entry_name(key: str) -> str:
    """The name that protobuf demands for the entries of a map field."""
    return "".join(word[:1].upper() + word[1:] for word in key.split("_")) + "Entry"
