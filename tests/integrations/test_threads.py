import asyncio
import threading

from gatecell.integrations.threads import in_thread, pause


async def test_many_calls_block_side_by_side():
    together = threading.Barrier(64)
    places = await asyncio.gather(*(in_thread(together.wait, 30) for _ in range(64)))
    assert sorted(places) == list(range(64))


async def test_work_that_nobody_awaits_does_not_go_on_after_its_pause():
    paused, ended, sent = threading.Event(), threading.Event(), []

    def resend_later():
        try:
            paused.set()
            pause(20)
            sent.append("again")
        finally:
            ended.set()

    task = asyncio.create_task(in_thread(resend_later))
    await asyncio.to_thread(paused.wait)
    task.cancel()
    await asyncio.to_thread(ended.wait)
    assert sent == []
