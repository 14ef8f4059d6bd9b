"""Each spelling of a size or a duration, in each place that takes one."""

from datetime import timedelta

import pytest
import typer

from gatecell.cli import runs
from gatecell.client import requests
from gatecell.config.document import ConfigError, Document
from gatecell.config.root import Config
from gatecell.errors import BadRequest
from gatecell.units import MIB, parse_rate

SIZES = ["64m", "64M", "64MB", "64 MiB", "64\u00a0Mi", "0.0625GiB", "65536k", "67108864"]
DURATIONS = ["120", "120s", "2m", "2 min", "2\u00a0Minutes", "1m60s", "120000ms", "120.0"]
CONFIG = """\
server: {drain: TIME}
profiles:
  python:
    image: gatecell/python
    limits: {memory: SIZE, disk: SIZE, output: SIZE, timeout: TIME}
tools:
  run_python:
    builtin: run_python
    rate: 5 per TIME
    output: {model_limit: SIZE}
    egress_limits: {upload: SIZE, download: SIZE}
callers:
  agent: {tools: [run_python], budget: {time: TIME}}
approvals: {timeout: TIME}
audit: {retain: TIME, retain_results: TIME, checkpoint_every: TIME}
workspaces: {size: SIZE, history: SIZE, total: SIZE, idle: TIME}
store: {lease: TIME}
"""


def _load(tmp_path, size, time):
    file = tmp_path / "gatecell.yaml"
    file.write_text(CONFIG.replace("SIZE", size).replace("TIME", time), "utf-8")
    return Document(file).parse(Config)


@pytest.mark.parametrize(("size", "time"), list(zip(SIZES, DURATIONS, strict=True)))
def test_the_spellings_agree_in_the_config_the_client_and_the_command_line(tmp_path, size, time):
    config = _load(tmp_path, size, time)
    assert config == _load(tmp_path, "64MiB", "2min")
    assert (config.workspaces.total, config.store.lease) == (64 * MIB, 120)

    asked = dict.fromkeys(("memory", "disk", "output"), size) | {"timeout": time}
    limits = requests.execute("run_python", limits=asked).request.limits
    assert (limits.memory, limits.disk, limits.output, limits.timeout) == (*[64 * MIB] * 3, 120)

    extend = typer.main.get_command(runs.app).commands["extend"]
    given = extend.make_context("extend", ["agent", "r1", "--time", time, "--deadline", time])
    assert (given.params["seconds"], given.params["deadline"]) == (120, 120)


@pytest.mark.parametrize("size", ["64 megs", "9" * 400 + "m"], ids=["unit", "endless"])
def test_a_size_that_cannot_be_read_is_refused_with_an_example(tmp_path, size):
    with pytest.raises(ConfigError, match=r":5: profiles.python.limits.memory: .*like 512MiB"):
        _load(tmp_path, size, "2min")
    with pytest.raises(BadRequest, match="like 512MiB"):
        requests.execute("run_python", limits={"memory": size})


def test_a_client_may_give_a_timedelta():
    limits = {"timeout": timedelta(minutes=2)}
    assert requests.execute("run_python", limits=limits).request.limits.timeout == 120


@pytest.mark.parametrize("rate", ["1000/M", "1000 per 6M"])
def test_a_rate_that_may_mean_months_is_not_taken_for_minutes(rate):
    with pytest.raises(ValueError, match="1000/30d"):
        parse_rate(rate)


@pytest.mark.parametrize(("name", "value"), [("cpus", "500m"), ("cpus", "0,5"), ("pids", "1k")])
def test_a_count_with_a_unit_is_refused_by_name(name, value):
    with pytest.raises(BadRequest, match=f"{name}: write a plain number.*{value}"):
        requests.execute("run_python", limits={"timeout": 5, name: value})
