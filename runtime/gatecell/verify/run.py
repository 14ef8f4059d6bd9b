"""Puts the profiles of an operator's file to the test, one after another."""

from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, closing, nullcontext

from gatecell.cells import engine
from gatecell.cells.backend import Progress
from gatecell.config.base import suggest
from gatecell.config.document import Document
from gatecell.config.kubernetes import Kubernetes
from gatecell.config.profiles import Profile
from gatecell.config.root import Config
from gatecell.errors import GatecellError
from gatecell.verify import theirs
from gatecell.verify.check import select
from gatecell.verify.checks import checks_for
from gatecell.verify.report import Report
from gatecell.verify.rig import Rig
from gatecell.verify.site import planted
from gatecell.verify.trial import Trial
from gatecell.verify.witness import ApiServer, Engine


async def verify(
    document: Document,
    profiles: Sequence[str],
    names: Sequence[str],
    image: str | None,
    progress: Progress,
) -> list[Report]:
    """With no `profiles` or `names`, all of them. `image` brings its own checks."""
    config = document.parse(Config)
    known, cluster = config.profiles, config.kubernetes
    if image and cluster:
        raise GatecellError(
            "An image's own checks need canaries on the engine's machine. Run them on Docker, with"
            " a config that has no `kubernetes:`."
        )
    for name in profiles:
        if name not in known:
            raise GatecellError(f"There is no profile {name!r}; {suggest(name, known)}")
    ours = [] if image else select(checks_for(cluster), names)
    reports = []
    for name in dict.fromkeys(profiles or known):
        profile = known[name]
        if image:
            profile = _with_image(profile, image)
        progress(f"Checking the profile {name}, with {profile.image}")
        # A fault in a team's image is none of the file's.
        with nullcontext() if image else document.locating():
            async with trying(name, profile, progress, cluster) as trial:
                checks = ours or select(await theirs.listed(trial), names)
                findings = await trial.findings(checks)
                assert isinstance(trial.subject, Rig)
                image_id = trial.subject.service.parts.pool.image_id(name)
        reports.append(Report(name, profile.image, image_id, findings))
    return reports


@asynccontextmanager
async def trying(
    name: str, profile: Profile, progress: Progress, cluster: Kubernetes | None = None
) -> AsyncIterator[Trial]:
    with ExitStack() as stack:
        witness = (
            ApiServer(cluster)
            if cluster
            else Engine(stack.enter_context(closing(engine.connect())))
        )
        async with planted() as site, Rig.running(name, profile, site, witness, progress) as rig:
            yield Trial(rig, profile, site, witness)


def _with_image(profile: Profile, image: str) -> Profile:
    """Preloads and packages belong to the image that is replaced."""
    kept = {key: value for key, value in profile if key not in ("preload", "packages")}
    return Profile(**kept | {"image": image})
