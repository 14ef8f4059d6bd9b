"""The main program of a `python:` tool: `function.py FILE NAME ARGUMENTS_FILE`."""

import _json
import os
import sys


class _Decoding:
    """The defaults of `json.loads`. Importing `json` takes longer than all the rest of a call."""

    strict = True
    parse_int = int
    parse_float = parse_constant = float

    def __getattr__(self, hook: str) -> None:
        """Each hook is off. Releases of Python add more."""


def main(path: str, name: str, arguments_path: str) -> None:
    with open(arguments_path, "rb") as file:
        text = file.read().decode(errors="surrogatepass").lstrip()
    arguments, _ = _json.make_scanner(_Decoding())(text, 0)  # type: ignore[arg-type]
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec")

    # Pickle and multiprocessing find the file's classes by the name of their module.
    stem = os.path.basename(path).partition(".")[0]
    taken = stem in sys.modules or stem in getattr(sys, "stdlib_module_names", ())
    module = type(sys)("_tool" if taken else stem)
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.path.append(os.path.dirname(path))
    sys.argv = [path]
    exec(code, vars(module))

    result = getattr(module, name)(**arguments)
    if hasattr(result, "cr_code"):
        import asyncio

        result = asyncio.run(result)
    if isinstance(result, str):
        print(result)
    elif result is not None:
        import json

        print(json.dumps(result, ensure_ascii=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
