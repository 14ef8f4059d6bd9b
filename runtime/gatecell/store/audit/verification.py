"""Checks a whole log in one pass, from the store or from an export."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic_core import from_json

from gatecell.store.audit.chain import GENESIS, link, payload_digest
from gatecell.store.audit.reading import Record
from gatecell.store.audit.seals import SEALED, Seal

_MOST_FAULTS = 20
_SALT_LENGTH = 32
_BLOCK = 1024
_Vouches = defaultdict[str, set[str]]
"""The keys that each key has signed for, in any chain: one may begin after a rotation."""


class Fault(NamedTuple):
    chain: str
    seq: int
    problem: str


@dataclass
class Report:
    faults: list[Fault] = field(default_factory=list)
    """The first bad record of each chain comes first."""
    records: int = 0
    erased: int = 0
    removed: int = 0
    """By retention."""
    unsigned: int = 0
    """Records after the last seal, which could have been rewritten unseen."""
    matched: int = 0
    """How many of the given checkpoints the log agrees with."""
    keys: set[str] = field(default_factory=set)


def verify(
    records: Iterable[Record], trusted: Collection[str], checkpoints: Iterable[Seal] = ()
) -> Report:
    """With no `trusted` key, signatures are checked against the keys that the log itself names."""
    report = Report()
    chains: dict[str, _Chain] = {}
    vouches: _Vouches = defaultdict(set)

    def chain(name: str) -> _Chain:
        return chains.get(name) or chains.setdefault(name, _Chain(name, report, vouches))

    for seal in checkpoints:
        chain(seal.chain).expect(seal)
    for record in records:
        chain(str(record["chain"])).add(record)
    for each in chains.values():
        report.faults += each.finish(trusted)
    return report


class _Chain:
    def __init__(self, name: str, report: Report, vouches: _Vouches) -> None:
        self._name, self._report, self._vouches = name, report, vouches
        self._faults: list[Fault] = []
        self._seq, self._hash = 0, GENESIS
        self._sealed = 0
        """The last record that a seal or a checkpoint has confirmed."""
        self._loose_start: Record | None = None
        """The first record, until a retention record accounts for those before it."""
        self._blank: defaultdict[int, int] = defaultdict(int)
        """Records with no payload that no erasure has covered yet, as one bit each."""
        self._expected: defaultdict[int, list[Seal]] = defaultdict(list)
        self._first_use: dict[str, int] = {}
        self._retired: set[str] = set()

    def expect(self, checkpoint: Seal) -> None:
        self._expected[checkpoint.seq].append(checkpoint)

    def add(self, record: Record) -> None:
        self._report.records += 1
        try:
            seq = record["seq"] + 0
            self._check_place(seq, record)
            self._check_content(seq, record)
        except (TypeError, ValueError, OverflowError, AttributeError):
            seq = self._seq + 1
            self._fault(seq, "it was edited: a field has the wrong type")
        if record["kind"] in SEALED:
            self._check_seal(seq, record)
        self._seq, self._hash = seq, record["hash"]
        for checkpoint in self._expected.pop(seq, ()):
            self._first_use.setdefault(checkpoint.key, seq)
            agrees = checkpoint.hash == self._hash
            self._report.matched += self._confirm(agrees, "the given checkpoint")

    def finish(self, trusted: Collection[str]) -> list[Fault]:
        late = []
        if start := self._loose_start:
            late.append((1, f"records 1 to {start['seq'] - 1} are gone, and not by retention"))
        if blocks := [block for block, bits in self._blank.items() if bits]:
            bits = self._blank[min(blocks)]
            seq = min(blocks) * _BLOCK + (bits & -bits).bit_length() - 1
            late.append((seq, "its payload is gone, and no erasure record covers it"))
        if (end := max(self._expected, default=0)) > self._seq:
            what = "the end was cut off" if self._seq else "the whole chain is missing"
            late.append((self._seq + 1, f"{what}: a checkpoint shows records up to {end}"))
        for key in self._first_use.keys() - self._reach(trusted) if trusted else ():
            late.append((self._first_use[key], f"it is signed by a key that is not trusted, {key}"))
        self._report.unsigned += self._seq - self._sealed
        self._report.keys.update(self._first_use)
        return sorted(self._faults + [Fault(self._name, *fault) for fault in late])

    def _check_place(self, seq: int, record: Record) -> None:
        if seq == self._seq + 1:
            if link(self._hash, record) != record["hash"]:
                self._fault(seq, "its header, or the record before it, was edited")
        elif not self._seq and seq > 1:
            link(GENESIS, record)  # A field of the wrong type must show now, not later.
            self._loose_start, self._sealed = record, seq - 1
            self._report.removed += seq - 1
        else:
            self._fault(self._seq + 1, f"it was removed or moved: record {seq} is in its place")

    def _check_content(self, seq: int, record: Record) -> None:
        salt, payload, subject = record["salt"], record["payload"], record["subject"]
        if payload is None:
            self._report.erased += 1
            self._blank[seq // _BLOCK] |= 1 << seq % _BLOCK
        elif len(salt) != _SALT_LENGTH or payload_digest(salt, payload) != record["digest"]:
            return self._fault(seq, "its payload was edited")
        named = from_json(payload).get("subject") if payload and '"subject"' in payload else None
        if subject != named:
            return self._fault(seq, "its subject was edited")
        if record.get("altered"):
            return self._fault(seq, "it was edited: its fields disagree with its proof")
        return None

    def _check_seal(self, seq: int, record: Record) -> None:
        seal = Seal.within(record["payload"])
        if seal is None or not seal.is_genuine():
            self._fault(seq, "its signature is missing or wrong")
            return
        if seal.key in self._retired:
            self._fault(seq, "it is signed by a key that had been replaced")
        self._first_use.setdefault(seal.key, seq)
        fits = (seal.chain, seal.seq, seal.hash) == (self._name, self._seq, self._hash)
        if record is self._loose_start or self._confirm(fits, f"the signature in record {seq}"):
            self._sealed = seq
        self._accept(seal)

    def _accept(self, seal: Seal) -> None:
        for seq in seal.erased or ():
            self._blank[seq // _BLOCK] &= ~(1 << seq % _BLOCK)
        start = self._loose_start
        if start and seal.removed and seal.removed[0] + 1 == start["seq"]:
            self._loose_start = None
            if link(seal.removed[1], start) != start["hash"]:
                self._fault(start["seq"], "its header was edited")
        self._vouches[seal.key].update(filter(None, (seal.successor, seal.predecessor)))
        if seal.successor:
            self._retired.add(seal.key)

    def _confirm(self, agrees: bool, witness: str) -> bool:
        """A rewritten chain is whole again, so only the stretch that holds the edit is known."""
        if agrees:
            self._sealed = self._seq
        elif not self._faults:
            first = min(self._sealed + 1, self._seq)
            problem = f"the chain was rewritten between here and record {self._seq}"
            self._fault(first, f"{problem}: {witness} is for other records")
        return agrees

    def _reach(self, trusted: Collection[str]) -> set[str]:
        """Trust passes both ways over a rotation, since each key signs for the other."""
        reached, waiting = set(), list(trusted)
        while waiting:
            if (key := waiting.pop()) not in reached:
                reached.add(key)
                waiting += self._vouches[key]
        return reached

    def _fault(self, seq: int, problem: str) -> None:
        if len(self._faults) < _MOST_FAULTS:
            self._faults.append(Fault(self._name, seq, problem))
