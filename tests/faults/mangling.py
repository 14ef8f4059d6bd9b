"""Seeded damage to a stream of bytes."""


def mangle(chance, parts):
    """Moves, repeats and drops whole parts, and then spoils bytes."""
    parts = list(parts)
    for _ in range(chance.choice([0, 0, 1, 2])):
        at = chance.randrange(len(parts) + 1)
        parts[at : at + chance.randint(0, 1)] = chance.sample(parts, min(len(parts), at % 2))
    for _ in range(chance.choice([0, 0, 1, 3]) if parts else 0):
        part = parts[which := chance.randrange(len(parts))]
        at = chance.randrange(min(len(part), 50) + 1)
        other = chance.choice([b"", b"\0", b"\xff" * 8, bytes([chance.randrange(20)])])
        parts[which] = part[:at] + other + part[at + (len(other) or 1) :]
    return b"".join(parts)


def cut(chance, data):
    ends = sorted(chance.randint(0, len(data)) for _ in range(chance.randint(0, 6)))
    return [data[start:end] for start, end in zip([0, *ends], [*ends, len(data)], strict=True)]
