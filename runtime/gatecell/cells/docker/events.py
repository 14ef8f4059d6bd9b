"""Asks the engine why a cell died."""

import threading

import docker

_TIME_TO_TELL = 10


def ran_out_of_memory(api: docker.APIClient, container: str) -> bool:
    """For a cell whose stream has just ended. The engine replays its recent events."""
    about = {"container": container, "event": ["oom", "destroy"]}
    events = api.events(since=1, filters=about, decode=True)
    patience = threading.Timer(_TIME_TO_TELL, events.close)
    patience.start()
    try:
        return bool(next(events, {}).get("Action") == "oom")
    finally:
        patience.cancel()
        events.close()
