"""The process that becomes the tool. Python programs run in it as under `python script.py`."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import gc
import marshal
import os
import sys
import time

from . import figures, holder, kernel, layout, packages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

COLD = "--cold"
_PROGRAM = layout.FILES + "/.program"
_LONGEST_ARGUMENT = 128 * 1024 - 1
# Variables that the interpreter, the loader or a preloaded library reads only as it starts.
_READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG", "OMP_", "OPENBLAS_", "MKL_", "MPL")
_FRESH_START = (
    "Each call starts a new interpreter. Files in the working directory persist within a run;"
    " variables and imports do not, so define them again or load them from a file."
)


def serve(preload: list[str], at_start: set[str], job_fd: int, ready_fd: int) -> None:
    os.setsid()
    # When memory runs out the kernel must pick the tool, so that the supervisor can say so.
    _write("/proc/self/oom_score_adj", b"1000")
    # And it must get its turn among a hundred busy processes. This counts only within the cell.
    os.nice(10)
    os.mkdir(layout.FILES)
    kernel.own_pages()
    holding = holder.start()
    _forget_guest(at_start)
    for module in preload:
        __import__(module)
    os.chdir(layout.WORKSPACE)
    # The compiler sets itself up on first use.
    compile(b"print(0)", "", "exec")
    # Collections, above all those at exit, then skip everything that was loaded ahead.
    gc.freeze()
    os.write(ready_fd, b".")

    with open(job_fd, "rb", buffering=0) as pipe:
        program, env, files = marshal.loads(pipe.readall())
    try:
        os.environ.update(env)
        while files:
            _write(*files.popitem())
    except (OSError, ValueError) as error:
        sys.exit(f"the tool could not be set up: {error}")

    if program[0] == "server":
        sys.path.insert(0, layout.GUEST)
        from . import wrapped

        wrapped.serve(ready_fd, *program[1:])
    os.close(ready_fd)
    if argv := _other_program(program, env, at_start):
        if holding:
            os.kill(holding, _signal.SIGKILL)  # Or this interpreter would count against the memory.
        _become(argv)
    if "TZ" in env:
        time.tzset()
    _run(*program)


def _other_program(program: tuple[Any, ...], env: dict[str, str], at_start: set[str]) -> list[Any]:
    """Prepares for the program. Returns its argv, unless it can run in this interpreter."""
    if program[0] == "command":
        if {"-c", "-m"}.intersection(program[1]) and os.listdir():
            # With either option, Python would import from the working directory.
            os.environ["PYTHONSAFEPATH"] = "1"
        return list(program[1])
    if program[0] == "function" and os.listdir():
        # So would an interpreter that the tool starts, as multiprocessing does.
        os.environ["PYTHONSAFEPATH"] = "1"
    if program[0] == "shell":
        argv = _shell(*program[1:])
        packages.offer_to_programs()
        figures.watch_in_programs(layout.FILES + "/.site")
        return argv
    shadowed = False
    if program[0] == "script":
        packages.offer_to_programs()
        shadowed = _shadowed(layout.WORKSPACE, at_start) or _shadowed(packages.SITE, at_start)
    if shadowed or any(name.startswith(_READ_AT_START) for name in env):
        _write(_PROGRAM, marshal.dumps(program))
        os.chdir("/")
        return [sys.executable, *["-Eu"] * sys.flags.ignore_environment, layout.BOOT, COLD]
    return []


def resume(at_start: set[str]) -> None:
    """Run the program that `serve` left for a fresh interpreter."""
    program = marshal.loads(_read(_PROGRAM))
    _forget_guest(at_start)
    os.chdir(layout.WORKSPACE)
    _run(*program)


def _forget_guest(at_start: set[str]) -> None:
    if layout.GUEST in sys.path:
        sys.path.remove(layout.GUEST)
    for name in set(sys.modules) - at_start - set(sys.builtin_module_names):
        del sys.modules[name]


def _shadowed(folder: str, at_start: set[str]) -> bool:
    """Whether `folder` holds a module that a preloaded one would hide."""
    loaded = sys.modules.keys() - at_start
    return os.path.isdir(folder) and any(
        entry.partition(".")[0] in loaded and _is_module(f"{folder}/{entry}")
        for entry in os.listdir(folder)
    )


def _is_module(entry: str) -> bool:
    return entry.endswith((".py", ".so")) or os.path.exists(entry + "/__init__.py")


def _shell(path: str) -> list[Any]:
    found = any(os.access(folder + "/bash", os.X_OK) for folder in os.get_exec_path())
    shell = "bash" if found else "sh"
    command = _read(path)
    return [shell, "-c", command] if len(command) <= _LONGEST_ARGUMENT else [shell, path]


def _become(argv: list[Any]) -> NoReturn:
    # Python ignores these two, and a program would inherit that.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except (OSError, ValueError) as error:
        print(f"{argv[0]}: {getattr(error, 'strerror', error)}", file=sys.stderr)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def _run(kind: str, path: str, *arguments: str) -> None:
    """Run a file as `__main__`. The interpreter then exits in its own, normal way."""
    main = type(sys)("__main__")
    ours = vars(sys.modules["__main__"])
    loader = type(ours["__loader__"])
    # Whether a main module starts with these depends on the release of Python.
    vars(main).update(
        {name: ours[name] for name in ("__annotations__", "__cached__") & ours.keys()}
    )
    vars(main).update(
        __file__=path,
        __builtins__=sys.modules["builtins"],
        __loader__=loader("__main__", path),
    )
    sys.modules["__main__"] = main
    sys.argv = [path, *arguments]
    sys.orig_argv = [sys.executable, *sys.argv]
    if kind == "script":
        packages.offer_to_this_interpreter()
        figures.watch(at_exit=True)
        sys.path.insert(0, layout.WORKSPACE)
    try:
        if kind == "script":
            code = compile(_read(path), path, "exec", dont_inherit=True)
        else:
            code = main.__loader__.get_code("__main__")  # type: ignore[union-attr]
        exec(code, vars(main))
    except SystemExit:
        raise
    except BaseException as error:
        uncaught = error
    else:
        return
    trace = uncaught.__traceback__
    while trace and trace.tb_frame.f_code.co_filename.startswith(layout.GUEST + "/"):
        trace = trace.tb_next
    sys.excepthook(type(uncaught), uncaught.with_traceback(trace), trace)
    if kind == "script" and type(uncaught) is NameError:
        print(_FRESH_START, file=sys.stderr)
    sys.exit(128 + _signal.SIGINT if isinstance(uncaught, KeyboardInterrupt) else 1)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def _write(path: str, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)
