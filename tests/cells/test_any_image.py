"""An operator's image works as it is, and what gatecell derives from it is cached and cleared."""

import io
import secrets
import zipfile
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from gatecell.cells import Command, Function, Script, Shell, engine
from gatecell.cells.docker import derived, settings
from gatecell.cells.docker.errand import Errands
from gatecell.cells.docker.preparation import Preparation
from gatecell.config.baked import Baked
from gatecell.config.base import Mistake
from gatecell.config.profiles import Profile
from tests.cells.harness import PYTHON, call, derived_image, printed, running
from tests.egress import site as sites
from tests.harness import gatecell

# Its only libc is musl, under names that would mislead another loader too. It has no shell.
FOREIGN = r"""
FROM gatecell/python
LABEL {label}
RUN apt-get update && apt-get download busybox-static musl \
    && for deb in *.deb; do dpkg -x $deb /new; done && cd /new && ln -s usr/bin usr/lib . \
    && mkdir -m 777 data && echo seed >data/seed \
    && for name in cat id env touch; do ln -s busybox bin/$name; done \
    && for name in libc.so.6 libm.so.6 libz.so.1; do ln -s $(basename lib/ld-musl*) lib/$name; done
FROM scratch
LABEL {label}
COPY --from=0 /new /
ENV PATH=/bin LD_LIBRARY_PATH=/lib PYTHONHOME=/nowhere KEPT="a \$b"
VOLUME /data/ /tmp
USER root
WORKDIR /opt
HEALTHCHECK --interval=1s CMD ["false"]
ONBUILD RUN ["false"]
ENTRYPOINT ["false"]
CMD ["nonsense"]
"""
STANDARD_LIBRARY = """
import multiprocessing, socket, sqlite3, ssl, zlib
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(abs, [-1]), socket.gethostbyname("localhost"), "é")
"""


@pytest.fixture(scope="module")
def api():
    with closing(engine.connect()) as api:
        yield api


@contextmanager
def labelled(api):
    """A name for a test's images. All that carry it as the label `test` are removed afterwards."""
    name = f"gatecell-test/{secrets.token_hex(6)}"
    try:
        yield name
    finally:
        while made := api.images(filters={"label": f"test={name}"}, quiet=True):
            parents = {image["ParentId"] for image in api.images(all=True)}
            api.remove_image(min(made, key=parents.__contains__), force=True)


@pytest.fixture(scope="module")
def foreign(api):
    with labelled(api) as name:
        recipe = io.BytesIO(FOREIGN.format(label=f"test={name}").encode())
        steps = api.build(fileobj=recipe, tag=name, rm=True, network_mode="host", decode=True)
        assert [step for step in steps if "error" in step] == []
        yield name


def test_prepare_does_its_work_once_and_says_that_python_is_missing(foreign):
    first, second = (gatecell("images", "prepare", foreign) for _ in range(2))
    assert (first.returncode, second.returncode) == (0, 0), first.stderr
    assert "its PATH has no python3" in second.stderr
    assert "Adding the guest" not in second.stderr


@pytest.mark.parametrize("runtime", ["runc", "runsc"])
async def test_an_image_with_no_python_shell_or_glibc_runs_its_programs(api, foreign, runtime):
    async with running(Profile(image=foreign, runtime=runtime, warm=1)) as pool:
        assert pool.image_id("p") == api.inspect_image(foreign)["Id"]
        assert await printed(pool, Command(("cat", "/data/seed"))) == "seed\n"
        assert (await call(pool, Command(("touch", "/data/new")))).exit_code == 1
        assert await printed(pool, Command(("id", "-u"))) == "65534\n"
        assert {"KEPT=a $b", "PATH=/bin"} < set(
            (await printed(pool, Command(("env",)))).split("\n")
        )
        no_shell = await call(pool, Shell("true"))
        assert (no_shell.exit_code, no_shell.stderr) == (127, b"sh: No such file or directory\n")
        assert await printed(pool, Script(STANDARD_LIBRARY)) == "[1] 127.0.0.1 é\n"
        function = Function("def f(n): return n + 1", "tool.py", "f", '{"n": 1}')
        assert await printed(pool, function, env={"LC_ALL": "C"}) == "2\n"


def test_egress_workspaces_and_builtins_work_there(api, foreign, tmp_path):
    def tools(site):
        return {
            "get": sites.code_tool("http_request", sites.rule(site.url)),
            "write_file": {"builtin": "write_file", "tier": "write"},
            "search_files": {"builtin": "search_files", "tier": "read"},
            "show": {"command": ["cat", "a.txt"], "tier": "read", "workspace": "read"},
        }

    with sites.running(tmp_path, tools, image=foreign) as site:
        site.mock.routes = {"/": lambda visit: visit.answer(b"from the mock")}
        assert "from the mock" in site.call("get", {"url": f"{site.url}/"}).stdout
        site.call("write_file", {"path": "a.txt", "content": "héllo"}, run_id="r")
        assert site.call("show", {}, run_id="r").stdout == "héllo"
        assert "a.txt" in site.call("search_files", {"pattern": "llo"}, run_id="r").stdout


@pytest.mark.parametrize(
    ("change", "its_own"),
    [
        ("ENV PYTHONSAFEPATH=1", True),
        ("RUN chmod 700 /usr/bin/python3.13", False),
        (
            'RUN echo "import sys; sys.version_info=3,6" >/usr/lib/python3.13/sitecustomize.py',
            False,
        ),
    ],
)
async def test_an_images_python_is_used_if_a_cell_can_use_it(change, its_own):
    with derived_image(change) as image:
        async with running(Profile(image=image, warm=1)) as pool:
            used = await printed(pool, Script("import sys; print(sys.executable)"))
    assert used.startswith("/usr/" if its_own else "/.gatecell/")


async def test_a_running_pool_keeps_its_image_when_the_name_moves(api):
    with derived_image("ENV WHICH=first") as first, derived_image("ENV WHICH=second") as second:
        api.tag(first, first, "moving")
        async with running(Profile(image=f"{first}:moving", warm=0)) as pool:
            api.tag(second, first, "moving")
            said = [await printed(pool, Shell("echo $WHICH")) for _ in range(2)]
        api.remove_image(f"{first}:moving")
    assert said == ["first\n"] * 2


def wheel(folder, name, needs=""):
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as file:
        file.writestr(f"{name}.py", "")
        about = f"{name}-1.dist-info"
        file.writestr(
            f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{needs}"
        )
        file.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        file.writestr(f"{about}/RECORD", "")


async def test_packages_are_baked_once_with_what_they_need(api, tmp_path, monkeypatch):
    wheel(tmp_path, "baked_a", "Requires-Dist: baked_b\n")
    wheel(tmp_path, "baked_b")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    packages = Baked(pip=("baked_a>=1",))
    with derived_image("USER 1000") as image:
        async with running(Profile(image=image, packages=packages, warm=1)) as pool:
            assert await printed(pool, Script("import baked_a, baked_b")) == ""
            baked = pool.image_id("p")
        assert baked != api.inspect_image(image)["Id"]
        assert Preparation(api, {}).image(image, packages, pytest.fail).id == baked
        with pytest.raises(Mistake, match="baked_absent") as caught:
            Preparation(api, {}).image(image, Baked(pip=("baked_absent",)), print)
    assert caught.value.place == ("packages", "pip")


@pytest.mark.parametrize("text", ["--index-url=x", "-e .", "a\nRUN b", "a @ https://x", "../a", ""])
def test_a_package_is_never_an_option_a_path_or_a_line_of_the_build(text):
    with pytest.raises(ValidationError, match="package's name"):
        Baked(pip=(text,))


def test_an_image_for_another_machine_is_refused(api, monkeypatch):
    monkeypatch.setattr(api, "version", lambda: {"Arch": "riscv64"})
    with pytest.raises(Mistake, match="get it for linux/riscv64"):
        Preparation(api, {}).image(PYTHON.image, Baked(), print)


def test_a_layer_goes_when_long_unused_and_stays_while_a_server_renews_it(api):
    with labelled(api) as name:

        def make(labels):
            errands = Errands(api, {})
            with errands.created(settings.errand(PYTHON.image, ["none"])) as container:
                return errands.commit(container, {**labels, "test": name})

        def age(image):
            (tag,) = api.inspect_image(image)["RepoTags"]
            day = datetime.now(UTC) - 2 * derived.KEPT_FOR
            api.tag(image, *f"{tag[:-8]}{day:%Y%m%d}".split(":"))
            api.remove_image(tag)

        live, stopped, other = (derived.Derived(api) for _ in range(3))
        kept = live.take("with-guest", (name, 1), make)
        unused = stopped.take("with-guest", (name, 2), make)
        age(kept)
        age(unused)
        live.renew()
        new = other.take("with-guest", (name, 3), make)
        assert set(api.images(filters={"label": f"test={name}"}, quiet=True)) == {kept, new}
