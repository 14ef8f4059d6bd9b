from contextlib import closing
from types import SimpleNamespace

import pytest

from gatecell.calls import execution, records
from gatecell.calls.live import Stopped
from gatecell.store.audit.chain import About
from gatecell.store.database import Store


async def test_a_request_is_held_back_if_the_lease_ran_out_as_it_was_recorded(
    tmp_path, monkeypatch
):
    """As for a server that thaws, and hears of its commit before its alarm has gone off."""
    monkeypatch.setattr(records, "of_request", lambda _, event: event)
    with closing(Store(tmp_path)) as store:
        about = SimpleNamespace(store=store), SimpleNamespace(stopped=None)
        row = SimpleNamespace(about=About())
        await execution._record_request(*about, row, None, {"decision": "allowed"})
        store.site.lapses = 0
        with pytest.raises(Stopped):
            await execution._record_request(*about, row, None, {"decision": "allowed"})
