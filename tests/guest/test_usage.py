import pytest

from gatecell.guest import layout, wire
from gatecell.guest.usage import Usage


def v1(microseconds, events):
    return {
        "cpuacct/cpuacct.usage": f"{microseconds * 1000}\n",
        "cpu/cpu.stat": f"nr_periods 90\nnr_throttled {events}\n",
        "memory/memory.max_usage_in_bytes": "4096\n",
        "memory/memory.oom_control": f"oom_kill_disable 0\nunder_oom 0\noom_kill {events}\n",
        "pids/pids.events": f"max {events}\n",
    }


def v2(microseconds, events):
    return {
        "cpu.stat": f"usage_usec {microseconds}\nuser_usec 1\nnr_throttled {events}\n",
        "memory.peak": "4096\n",
        "memory.events": f"low 0\nhigh 0\nmax 77\noom 9\noom_kill {events}\noom_group_kill 0\n",
        "pids.events": f"max {events}\n",
    }


@pytest.mark.parametrize("files", [v1, v2])
def test_either_cgroup_version_gives_the_same_figures(files, tmp_path, monkeypatch):
    def write(contents):
        for name, text in contents.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(layout, "WORKSPACE", str(tmp_path))
    write(files(500, 0))
    usage = Usage(str(tmp_path))
    assert usage.caps_hit() & ~wire.HIT_DISK == 0
    write(files(2500, 3))
    assert (usage.cpu_microseconds(), usage.peak_memory()) == (2000, 4096)
    assert usage.throttled_periods() == 3
    assert usage.caps_hit() & ~wire.HIT_DISK == wire.HIT_MEMORY | wire.HIT_PIDS
