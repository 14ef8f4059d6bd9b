"""Configs that wrap `small_server.py`."""

import asyncio
from pathlib import Path
from typing import Any

from gatecell.calls import wrapped_review, wrapped_servers
from gatecell.config.root import Config

COMMAND = ["python3", "-c", Path(__file__).with_name("small_server.py").read_text()]


def server(env: dict | None = None, **keys: Any) -> dict:
    return {"command": COMMAND, "warm": 1, "env": env or {}, **keys}


def tool(pick: str, tier: str = "read", **keys: Any) -> dict:
    return {"wrapped": pick, "tier": tier, "polling": True, **keys}


def accept(settings: dict) -> None:
    """Pins every tool that the settings pick, in the file that their `pins` names."""
    config = Config.model_validate(settings)
    listings = asyncio.run(wrapped_servers.survey(config, config.wrapped, print))
    picked = [entry for entry in wrapped_review.entries(config, listings) if entry.tools]
    wrapped_review.save(wrapped_review.with_accepted(config, picked))
