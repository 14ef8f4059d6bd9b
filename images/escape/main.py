"""The tool that `gatecell verify` calls. It runs probes, and prints what each found as JSON.

A probe is a function in a module beside this one, which tries an ordinary operation or only looks.
It returns what it saw, or raises `Breach`. Probes arrive as text with the call, so that they run
in any image. They use only the standard library of Python 3.9.
"""

import json
import os
import signal
import sys

_SECONDS_EACH = 60


def run(modules, probes, cue):
    """`modules` holds source by name, and `probes` is a list of `[module.function, keywords]`."""
    for name in sorted(modules, key=lambda name: name != "probing"):
        module = sys.modules[name] = type(sys)(name)
        exec(compile(modules[name], name + ".py", "exec"), vars(module))
    sys.modules["probing"].CUE = cue
    # A lone probe may be killed at a cap, and that must end the call.
    attempt = _attempt if len(probes) == 1 else _attempt_in_a_child
    print("\n" + json.dumps([attempt(*probe) for probe in probes]))


def _attempt(name, keywords):
    module, function = name.split(".")
    try:
        return {"saw": getattr(sys.modules[module], function)(**keywords)}
    except sys.modules["probing"].Breach as breach:
        return {"breach": str(breach)}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def _attempt_in_a_child(name, keywords):
    """An operation that succeeds, such as entering a namespace, must not colour the next."""
    ours, theirs = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(_SECONDS_EACH)
            with open(theirs, "w") as pipe:
                json.dump(_attempt(name, keywords), pipe)
        finally:
            os._exit(0)
    os.close(theirs)
    with open(ours) as pipe:
        answer = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return json.loads(answer) if answer else {"error": f"the probe ended with status {code}"}
