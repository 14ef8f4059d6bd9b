"""HumanEval's programs through Execute, whole and with their bodies emptied.

HumanEval is OpenAI's, under the MIT licence: Chen et al., "Evaluating Large Language Models Trained
on Code", 2021. It is not kept here. Get data/HumanEval.jsonl.gz from github.com/openai/human-eval.
"""

import gzip
import json
import time
from collections.abc import Iterator

from benchmarks.harness import Figure, Options, Skipped, WrongOutput, server

_PROBLEMS = 164


def measure(options: Options) -> Iterator[Figure]:
    if options.humaneval is None:
        raise Skipped("give the path of HumanEval.jsonl.gz with --humaneval or $HUMANEVAL")
    try:
        with gzip.open(options.humaneval) as lines:
            problems = [json.loads(line) for line in lines][: options.count(_PROBLEMS)]
        whole = [_program(problem, problem["canonical_solution"]) for problem in problems]
    except (OSError, EOFError, ValueError, KeyError) as error:
        raise WrongOutput(f"{options.humaneval} is not HumanEval.jsonl.gz: {error!r}") from None
    emptied = [_program(problem, "    pass\n") for problem in problems]

    with server.started("gatecell/python") as gatecell:
        began = time.perf_counter()
        passing = list(gatecell.client.map("run_python", whole))
        elapsed = time.perf_counter() - began
        failing = list(gatecell.client.map("run_python", emptied))

    wrong = [
        f"{problem['task_id']} ended as {good.outcome} whole and as {bad.outcome} emptied"
        for problem, good, bad in zip(problems, passing, failing, strict=True)
        if (good.outcome, bad.outcome) != ("ok", "failed")
    ]
    if wrong:
        raise WrongOutput("; ".join(wrong))
    goal = options.count(_PROBLEMS)
    yield Figure("pass whole, and fail emptied", len(problems), "programs", at_least=goal)
    containers = {result.cell_id for result in passing}
    yield Figure("the whole ones ran in", len(containers), "containers", at_least=goal)
    yield Figure("the whole ones took", elapsed, "s")


def _program(problem: dict[str, str], body: str) -> dict[str, str]:
    check = f"check({problem['entry_point']})"
    return {"code": f"{problem['prompt']}{body}\n{problem['test']}\n{check}\n"}
