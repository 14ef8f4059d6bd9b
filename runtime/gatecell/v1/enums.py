"""Outcomes, limits and kinds of change, between their Python and protobuf forms."""

from gatecell.outcomes import Limit, Outcome
from gatecell.v1 import calls_pb2, files_pb2

WIRE_OUTCOME = {outcome: calls_pb2.Outcome.Value(f"OUTCOME_{outcome.name}") for outcome in Outcome}
WIRE_LIMIT = {limit: calls_pb2.Limit.Value(f"LIMIT_{limit.name}") for limit in Limit}
OUTCOME = {number: outcome for outcome, number in WIRE_OUTCOME.items()}
LIMIT = {number: limit for limit, number in WIRE_LIMIT.items()}
CHANGE_KIND = {
    number: name.removeprefix("CHANGE_KIND_").lower()
    for name, number in files_pb2.ChangeKind.items()
}
