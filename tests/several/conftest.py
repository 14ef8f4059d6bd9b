"""Three servers, and a mock that is the outside witness of what their tools did."""

import pytest

from tests.egress.mocks import Mock
from tests.egress.site import rule
from tests.fleet import Fleet
from tests.harness import ASK, ECHO, NAP, config

NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
PLENTY = {"rate": "100000/min"}


def settings(mock: Mock) -> dict:
    url = f"http://127.0.0.1:{mock.port}"

    def fetching(script: str, **more: object) -> dict:
        command = ["sh", "-c", script, f"{url}/{{n}}"]
        egress = [rule(f"GET {url}/{{n}}")]
        return {"tier": "read", "parameters": NUMBER, "command": command, "egress": egress} | more

    tools = {
        "echo": ECHO,
        "ask": ASK,
        "nap": NAP,
        "scarce": ECHO | {"rate": "4/min"},
        "pay": fetching('curl -fsS "$0"', price=1),
        "wire": fetching('curl -fsS "$0"', tier="consequential"),
        "poll": fetching('echo begun; while curl -fsS "$0"; do sleep 0.1; done'),
        "present": fetching(
            'curl -fsS -H "Authorization: Bearer $GATECELL_TOKEN" "$0"', token={"audience": "mock"}
        ),
    }
    return config(
        tools,
        agent=PLENTY | {"budget": {"time": "100h"}},
        callers={
            "hasty": {"tools": ["echo"], "rate": "7/min"},
            "other": {"tools": ["scarce"]},
            "spender": PLENTY | {"tools": ["pay"], "budget": {"cost": 20, "time": "100h"}},
        },
        taint={"exempt": list(tools)},
        server={"http": "127.0.0.1:0"},
        secrets={"hook": {"env": "HOOK"}},
        approvals={"webhook": {"url": f"{url}/hook", "secret": "hook"}},
    )


@pytest.fixture(scope="module")
def mock():
    with Mock() as mock:
        yield mock


@pytest.fixture(scope="module")
def fleet(mock, postgres, s3):
    env = {"HOOK": "a secret of some length"}
    with Fleet(settings(mock), postgres.database(), s3.bucket(), env=env) as fleet:
        yield fleet
