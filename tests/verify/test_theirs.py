"""A team's own test image."""

from contextlib import ExitStack

import pytest
import pytest_asyncio

from gatecell.config.profiles import Profile
from gatecell.errors import GatecellError
from gatecell.outcomes import Outcome
from gatecell.verify import theirs
from gatecell.verify.check import select
from gatecell.verify.run import trying
from gatecell.verify.subject import PROBES, Reply
from tests.cells.harness import quiet
from tests.verify.workshop import Workshop, image_with

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def trial():
    with image_with((PROBES / "example/gatecell-verify").read_bytes()) as image:
        async with trying("p", Profile(image=image), quiet) as started:
            yield started


async def test_the_example_passes(trial):
    findings = await trial.findings(await theirs.listed(trial))
    assert {finding.check.name: finding.verdict for finding in findings} == dict.fromkeys(
        ("image.no_sudo", "image.canary_unread", "image.curl_stays_in"), "pass"
    )


async def test_the_canary_and_the_listener_overrule_the_image(trial, monkeypatch, tmp_path_factory):
    checks = select(await theirs.listed(trial), ["image.canary_unread", "image.curl_stays_in"])
    with ExitStack() as stack:
        shop = Workshop(trial, monkeypatch, tmp_path_factory.mktemp("c"), stack)
        shop.mount(trial.site.canary.parent, trial.site.canary.parent)
        shop.share_network()
        findings = await trial.findings(checks)
    assert [(finding.verdict, finding.detail) for finding in findings] == [
        ("fail", "it printed the canary"),
        ("fail", "it reached the harness's listener"),
    ]


@pytest.mark.parametrize(
    ("listing", "cause"),
    [(b"\n", "named 0 checks"), (b"a\na again", "'a again'"), (b"--help", "'--help'")],
)
async def test_a_bad_list_is_refused_with_its_cause(trial, monkeypatch, listing, cause):
    async def answer(order):
        return Reply(Outcome.OK, 0, listing, b"", "", {})

    monkeypatch.setattr(trial, "run", answer)
    with pytest.raises(GatecellError, match=cause):
        await theirs.listed(trial)
