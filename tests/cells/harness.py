"""Runs jobs through a real pool, and looks at the engine from outside."""

import asyncio
import io
import secrets
import tarfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import docker.errors

from gatecell.cells import Ending, Job, Pool, Program, engine, images
from gatecell.cells.choice import backend_for
from gatecell.config.kubernetes import Kubernetes
from gatecell.config.profiles import Capacity, Limits, Profile
from gatecell.config.root import Config

PYTHON = Profile(image="gatecell/python")


def new_owner() -> str:
    return f"test-{secrets.token_hex(6)}"


def quiet(message: str) -> None:
    pass


@asynccontextmanager
async def running(
    profile: Profile = PYTHON,
    owner: str | None = None,
    cluster: Kubernetes | None = None,
    **capacity: int,
) -> AsyncIterator[Pool]:
    """A started pool whose one profile is named `p`."""
    backend = backend_for(
        Config(profiles={"p": profile}, **{"kubernetes": cluster} if cluster else {})
    )
    pool = Pool(
        {"p": profile},
        Capacity(**capacity),
        owner=owner or new_owner(),
        state=Path.cwd(),
        backend=backend,
    )
    await pool.start(quiet)
    try:
        yield pool
    finally:
        await pool.close()


async def call(
    pool: Pool, program: Program, limits: dict[str, Any] | None = None, **job: Any
) -> Ending:
    caps = Limits(**limits or {})
    place = pool.reserve("p", "agent", caps)
    try:
        return await (await place.cell()).run(Job(program, caps, **job))
    finally:
        place.release()


async def printed(pool: Pool, program: Program, **job: Any) -> str:
    """The output of a job that must succeed without complaint."""
    ending = await call(pool, program, **job)
    assert (ending.exit_code, ending.stderr, ending.fault) == (0, b"", None), ending
    return ending.stdout.decode()


def containers(**filters: str) -> set[str]:
    with closing(engine.connect()) as api:
        return {found["Id"] for found in api.containers(all=True, filters=filters)}


def owned_by(owner: str) -> set[str]:
    return containers(label=f"gatecell.owner={owner}")


async def eventually(condition: Callable[[], object], patience: float = 30) -> None:
    deadline = time.monotonic() + patience
    while not await asyncio.to_thread(condition):
        assert time.monotonic() < deadline, "the condition never came to hold"
        await asyncio.sleep(0.05)


async def warmed(pool: Pool, count: int) -> None:
    async with asyncio.timeout(60):
        while pool.status().profiles["p"].warm != count:  # noqa: ASYNC110
            await asyncio.sleep(0.02)


@contextmanager
def derived_image(instructions: str, *folders: Path) -> Iterator[str]:
    """gatecell/python with further Dockerfile lines; removed afterwards, with its guest layer.

    `folders` are in the build's context, under their own paths.
    """
    name = f"gatecell-test/{secrets.token_hex(6)}"
    with closing(engine.connect()) as api:
        images.ensure(api, PYTHON.image, quiet)
        recipe = f"FROM {PYTHON.image}\nLABEL test={name}\n{instructions}".encode()
        with tarfile.open(fileobj=(context := io.BytesIO()), mode="w") as archive:
            entry = tarfile.TarInfo("Dockerfile")
            entry.size = len(recipe)
            archive.addfile(entry, io.BytesIO(recipe))
            for folder in folders:
                archive.add(folder)
        context.seek(0)
        steps = api.build(
            fileobj=context,
            custom_context=True,
            tag=name,
            rm=True,
            network_mode="none",
            decode=True,
        )
        assert [step for step in steps if "error" in step] == []
        try:
            yield name
        finally:
            for image in api.images(filters={"label": f"test={name}"}):
                with suppress(docker.errors.NotFound):
                    api.remove_image(image["RepoTags"][0])
