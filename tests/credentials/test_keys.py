from contextlib import closing

import pytest

from gatecell.credentials import keys
from gatecell.credentials.keys import Principal, Role
from gatecell.errors import Conflict, NotFound, Unauthenticated
from gatecell.store.database import Store

AGENT = Principal("agent", Role.CALLER)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path)) as opened:
        yield opened


def create(store, holder=AGENT, lifetime=None):
    return store.write(lambda tx: keys.create(tx, holder, lifetime))


def holder_of(store, key, later=0):
    with store.reading() as tx:
        tx.now += later
        return keys.authenticate(tx, key)


async def test_only_the_whole_key_opens_and_it_is_not_stored(store, tmp_path):
    key = await create(store)
    assert holder_of(store, key) == AGENT
    for near in (key[:-1], key.upper(), keys.id_of(key), ""):
        with pytest.raises(Unauthenticated, match="not known"):
            holder_of(store, near)
    kept = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert keys.id_of(key).encode() in kept
    assert key[-32:].encode() not in kept


async def test_a_key_expires_after_its_lifetime(store):
    key = await create(store, lifetime=3600)
    assert holder_of(store, key, later=3000) == AGENT
    with pytest.raises(Unauthenticated, match="expired"):
        holder_of(store, key, later=3600)


async def test_an_id_revokes_one_key_and_a_name_all_of_its_own(store):
    old, new, newer = [await create(store) for _ in range(3)]
    other = await create(store, Principal("other", Role.CALLER))
    await store.write(lambda tx: keys.revoke(tx, keys.id_of(old)))
    assert holder_of(store, new) == AGENT
    assert len(await store.write(lambda tx: keys.revoke(tx, "agent"))) == 2
    for key in (old, new, newer):
        with pytest.raises(Unauthenticated, match="revoked"):
            holder_of(store, key)
    assert holder_of(store, other).name == "other"


async def test_revoking_nothing_is_an_error(store):
    with pytest.raises(NotFound):
        await store.write(lambda tx: keys.revoke(tx, "nobody"))


async def test_a_callers_name_can_never_become_an_approvers(store):
    await create(store)
    await store.write(lambda tx: keys.revoke(tx, "agent"))
    with pytest.raises(Conflict, match="one role"):
        await create(store, Principal("agent", Role.APPROVER))
