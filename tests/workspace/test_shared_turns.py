"""Two servers' keepers on one database and one bucket."""

import asyncio

import pytest
from sqlalchemy import delete

from gatecell.errors import Unavailable
from gatecell.store import tables
from gatecell.units import MIB
from gatecell.workspace.quotas import OverQuota
from tests.workspace.places import only

pytestmark = only("shared")


async def lapse(site):
    """What the end of a lease does to its server's places."""
    await site.store.write(lambda tx: tx.execute(delete(tables.turns)))


async def test_turns_come_in_order_of_arrival_across_servers(place):
    sites, order = [place.open(), place.open()], []

    async def follow(number, turn):
        await turn.wait()
        order.append(number)
        await asyncio.sleep(0.01)
        order.append(number)
        turn.leave()

    line = [
        await site.store.write(lambda tx, site=site: site.turns.join(tx, "agent", "r"))
        for site in sites * 3
    ]
    assert [turn.came_at_once for turn in line] == [True] + [False] * 5
    await asyncio.gather(*(follow(*each) for each in reversed(list(enumerate(line)))))
    assert order == sorted([*range(6)] * 2)


async def test_one_who_gives_up_waiting_holds_nobody_up(place):
    first, second = place.open(), place.open()
    async with first.turns.take("agent", "r"):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(second.put({b"a": b"1"}), 0.1)
    await asyncio.wait_for(first.put({b"b": b"2"}), 30)
    assert await second.files() == {b"b": b"2"}


async def test_a_server_that_lost_its_turn_can_neither_commit_nor_overwrite(place):
    loser, winner = place.open(), place.open()
    await loser.put({b"a": b"first"})
    async with loser.turns.take("agent", "r") as turn:
        late = await loser.draft(turn, {b"a": b"late"})
        await lapse(winner)
        await winner.put({b"a": b"kept"})
        with pytest.raises(Unavailable, match="turn"):
            await loser.save(late)
        with pytest.raises(Unavailable, match="turn"):
            await loser.draft(turn, {b"a": b"more"})
    assert await loser.files() == await place.open().files() == {b"a": b"kept"}


async def test_a_waiter_learns_that_its_place_is_gone(place):
    site = place.open()
    async with site.turns.take("agent", "r"):
        waiting = await site.store.write(lambda tx: site.turns.join(tx, "agent", "r"))
        await lapse(site)
        with pytest.raises(Unavailable, match="turn"):
            await waiting.wait()


async def test_servers_that_race_for_the_last_room_do_not_pass_the_quota(place):
    sites = [place.open(), place.open()] * 5
    puts = (site.put({b"a": bytes(MIB - 200)}, run=f"r{n}") for n, site in enumerate(sites))
    answers = await asyncio.gather(*puts, return_exceptions=True)
    assert answers.count(None) == sum(isinstance(a, OverQuota) for a in answers) == 5
