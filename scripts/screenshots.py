"""Remakes docs/images/console.png from a real server: `python -m scripts.screenshots`.

Given a folder, it instead puts every page there: empty and full, light and dark, desktop and phone.
The README's picture was taken with the fonts Inter and JetBrains Mono installed.
"""

import sys
from itertools import product
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.harness import history
from gatecell.units import DAY
from tests.console import scene
from tests.console.browser import chromium, sign_in, watched
from tests.harness import Server

_README = Path(__file__).parents[1] / "docs/images/console.png"
_SCREENS = {"desktop": {"width": 1440, "height": 900}, "phone": {"width": 390, "height": 844}}
_SECTIONS = {name: f"/{name}" for name in ("approvals", "runs", "overview")}


def main(folder: Path | None) -> None:
    with (
        scene.desk() as desk,
        Server(scene.settings(desk), env={"RELEASES": "not-a-real-secret"}) as server,
        chromium() as browser,
    ):
        if folder is None:
            scene.play(server)
            with watched(browser, viewport={"width": 1440, "height": 860}) as page:
                _take(
                    page, f"{sign_in(page, server.client('on-call', 'admin'))}/approvals", _README
                )
            return
        empty = _SECTIONS | {"audit": "/audit?q=nothing", "missing": "/calls/none"}
        _take_all(browser, server, folder / "empty", empty)
        history.fill(server.state, 40_000, DAY)
        calls = scene.play(server)
        full = _SECTIONS | {
            "review": f"/approvals/{calls['release']}",
            "email": f"/approvals/{calls['email']}",
            "run": "/run?caller=coding-agent&id=fix-rounding",
            "plot": f"/calls/{calls['plot']}",
            "ticket": f"/calls/{calls['ticket']}",
            "audit": "/audit",
            "record": "/audit/1",
            "day": "/overview?period=24h",
        }
        _take_all(browser, server, folder / "full", full)


def _take_all(browser: Browser, server: Server, folder: Path, pages: dict[str, str]) -> None:
    for (screen, size), scheme in product(_SCREENS.items(), ("light", "dark")):
        with watched(browser, viewport=size, color_scheme=scheme) as page:
            page.goto(f"http://{server.http}/")
            page.screenshot(path=folder / f"sign-in-{screen}-{scheme}.png")
            root = sign_in(page, server.admin)
            for name, path in pages.items():
                _take(page, root + path, folder / f"{name}-{screen}-{scheme}.png")


def _take(page: Page, url: str, file: Path) -> None:
    page.goto(url)
    page.wait_for_selector("#connection.good")
    page.wait_for_selector("[aria-disabled=true]", state="detached")
    page.screenshot(path=file)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
