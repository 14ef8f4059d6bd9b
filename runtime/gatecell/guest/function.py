"""The main program of a `python:` tool: `function.py FILE NAME ARGUMENTS_FILE`."""

import json
import os
import sys
from types import CoroutineType, ModuleType


def main(path: str, name: str, arguments_path: str) -> None:
    with open(arguments_path, "rb") as file:
        arguments = json.load(file)
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec")

    # Pickle and multiprocessing find the file's classes by the name of their module.
    stem = os.path.basename(path).partition(".")[0]
    taken = stem in sys.modules or stem in getattr(sys, "stdlib_module_names", ())
    module = ModuleType("_tool" if taken else stem)
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.path.append(os.path.dirname(path))
    sys.argv = [path]
    exec(code, vars(module))

    result = getattr(module, name)(**arguments)
    if isinstance(result, CoroutineType):
        import asyncio

        result = asyncio.run(result)
    if isinstance(result, str):
        print(result)
    elif result is not None:
        print(json.dumps(result, ensure_ascii=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
