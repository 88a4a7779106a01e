"""Time single functions under NumPy, `garray.accelerate` on `cpu`, and Numba.

    python -m garray_conformance.bench.loops FOLDER [NAME ...] [--json FILE]

Each program in the folder is a module with a `#setup:` comment, whose statements make the arguments, and a `#run:`
comment, which is one call. Each contender has a fresh process and empty caches. Its *first* call includes compiling,
but not importing. Its *warm* time is the median of batches of calls, taken in turns after a warm-up. A program
that writes its arguments gets fresh copies for each call, made while the clock is stopped. Numba gets `njit` on every
function of the module. garray's warm results, and what it leaves in the arguments, are compared with NumPy's.
"""

from __future__ import annotations

import argparse
import ast
import collections
import contextlib
import copy
import importlib
import json
import math
import os
import pickle
import platform
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import PIPE
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

_CONTENDERS = "numpy", "garray", "numba"
_BATCH_SECONDS, _TURNS = 0.04, 15
_TIME_LIMIT = 120

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class Program(NamedTuple):
    module: ModuleType
    function: str
    arguments: Arguments


def _comment(text: str, label: str) -> str:
    found = re.search(rf"^#\s*{label}:(.*)$", text, re.M)
    return found[1].strip() if found else ""


def _loaded(path: Path) -> Program:
    text, module = path.read_text(encoding="utf-8"), ModuleType(f"benchmark_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    exec(compile(text, path, "exec", dont_inherit=True), vars(module))
    run, scope = ast.parse(_comment(text, "run"), mode="eval").body, dict(vars(module))
    if not isinstance(run, ast.Call) or not isinstance(run.func, ast.Name):
        raise ValueError(f"the #run: comment of {path} must call one of its functions by name")
    exec(_comment(text, "setup"), scope)
    scope[run.func.id] = lambda *args, **options: (args, options)
    return Program(module, run.func.id, eval(ast.unparse(run), scope))


def _function(program: Program, library: Any) -> Callable[..., Any]:
    names = vars(program.module)
    if library.__name__ == "garray":
        return library.accelerate(names[program.function])
    if library.__name__ == "numba":
        for name, value in list(names.items()):
            if isinstance(value, FunctionType) and value.__globals__ is names:
                names[name] = library.njit(value)
    return names[program.function]


def _seeded_call(function: Callable[..., Any], arguments: Arguments) -> tuple[float, dict[str, Any]]:
    """Its seconds, and its outcome: the result, and the fresh arguments as it left them."""
    args, options = copy.deepcopy(arguments)
    np.random.seed(0)
    random.seed(0)
    start = time.perf_counter()
    result = function(*args, **options)
    return time.perf_counter() - start, {"result": result, "arguments": (args, options)}


def _batch(function: Callable[..., Any], arguments: Arguments, calls: int, writes: bool) -> float:
    """The seconds that one call takes, on average."""
    if writes and calls > 1:
        return statistics.fmean(_batch(function, arguments, 1, writes) for _ in range(calls))
    args, options = copy.deepcopy(arguments) if writes else arguments
    start = time.perf_counter()
    for _ in range(calls):
        function(*args, **options)
    return (time.perf_counter() - start) / calls


def _warmed(function: Callable[..., Any], arguments: Arguments, writes: bool, warm_up: float) -> int:
    """How many calls make a batch."""
    end, calls = time.perf_counter() + warm_up, 1
    while True:
        start = time.perf_counter()
        _batch(function, arguments, calls, writes)
        calls = min(2 * calls, math.ceil(_BATCH_SECONDS * calls / (time.perf_counter() - start)))
        if time.perf_counter() >= end:
            return calls


def _work(contender: str, path: Path, writes: bool | None, warm_up: float) -> Iterator[dict[str, Any]]:
    """In a process of its own: the first call, and then one warm batch after another. NumPy's finds out whether the
    program writes its arguments, and the others are told."""
    program, start = _loaded(path), time.perf_counter()
    library = importlib.import_module(contender)
    imported = time.perf_counter()
    function = _function(program, library)
    decorating = time.perf_counter() - imported
    first, outcome = _seeded_call(function, program.arguments)
    if writes is None:
        writes = not compared(program.arguments, outcome["arguments"]).same_bits
    calls = _warmed(function, program.arguments, writes, warm_up)
    if contender == "garray":
        outcome = _seeded_call(function, program.arguments)[1]
    seconds = {"import": imported - start, "first": decorating + first}
    yield {"seconds": seconds, "writes": writes, "outcome": None if contender == "numba" else outcome}
    while True:
        yield {"warm": _batch(function, program.arguments, calls, writes)}


def _serve() -> None:
    """Leave each answer in a file, say so, and wait to be asked for the next."""
    exchange, pipe = Path(sys.argv[1]), os.dup(1)
    os.dup2(2, 1)  # the program may print
    answers = _work(*pickle.loads(exchange.read_bytes()))
    for _ in sys.stdin:
        try:
            answer = next(answers)
        except Exception as error:
            answer = {"failure": f"{type(error).__name__}: {error}"[:300]}
        exchange.write_bytes(pickle.dumps(answer))
        os.write(pipe, b"\n")


@contextlib.contextmanager
def _fresh_process(*work: Any) -> Iterator[Callable[[], dict[str, Any]]]:
    """Gives a function that gets its next answer."""
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "w+", errors="replace") as log:
        exchange = Path(folder, "exchange")
        exchange.write_bytes(pickle.dumps(work))
        environment = {**os.environ, "GARRAY_BACKEND": "cpu", "GARRAY_CACHE_DIR": os.path.join(folder, "cache")}
        # By its path, since importing this package would bring garray into every contender's process.
        command = [sys.executable, "-c", f"import runpy; runpy.run_path({__file__!r})['_serve']()", str(exchange)]
        child: Any = subprocess.Popen(command, 0, env=environment, stdin=PIPE, stdout=PIPE, stderr=log)

        def ask() -> dict[str, Any]:
            limit = threading.Timer(_TIME_LIMIT, child.kill)
            limit.start()
            try:
                child.stdin.write(b"\n")
                if child.stdout.readline():
                    return pickle.loads(exchange.read_bytes())
            finally:
                limit.cancel()
            log.seek(0)
            return {"failure": f"ended with {child.wait()}, or took over {_TIME_LIMIT} s: {log.read()[-300:]}"}

        with child:
            try:
                yield ask
            finally:
                child.kill()


def _in_turns(path: Path, warm_up: float) -> dict[str, dict[str, Any]]:
    """The contenders take turns, since a shared machine's speed changes from one second to the next."""
    runs, asks, batches = {}, {}, collections.defaultdict(list)
    with contextlib.ExitStack() as stack:
        writes = None
        for name in _CONTENDERS:
            asks[name] = stack.enter_context(_fresh_process(name, path, writes, warm_up))
            runs[name] = asks[name]()
            if (writes := runs["numpy"].get("writes")) is None:
                return runs
        for _ in range(_TURNS if runs["numpy"]["seconds"]["first"] < 5 * _BATCH_SECONDS else 3):
            for name in [name for name in runs if "failure" not in runs[name]]:
                runs[name] |= asks[name]()
                batches[name].append(runs[name].get("warm", 0.0))
    for name, run in runs.items():
        if "failure" not in run:
            run["seconds"]["warm"] = statistics.median(batches[name])
    return runs


class Comparison(NamedTuple):
    problem: str | None
    same_bits: bool
    difference: float
    """The largest, as a share of the largest finite magnitude in its array."""


def _comparisons(expected: Any, found: Any) -> Iterator[Comparison]:
    if type(expected) is not type(found):
        yield Comparison(f"{type(found).__name__} for {type(expected).__name__}", False, 0.0)
    elif isinstance(expected, dict):
        yield from _comparisons(list(expected.items()), list(found.items()))
    elif isinstance(expected, tuple | list):
        if len(expected) != len(found):
            yield Comparison(f"{len(found)} items for {len(expected)}", False, 0.0)
        for pair in zip(expected, found):
            yield from _comparisons(*pair)
    elif isinstance(expected, np.ndarray | np.generic | float | complex):
        yield _of_arrays(np.asarray(expected), np.asarray(found))
    elif isinstance(expected, int | str):
        yield Comparison(None if expected == found else f"{found!r} for {expected!r}", expected == found, 0.0)
    else:
        same = pickle.dumps(expected) == pickle.dumps(found)
        yield Comparison(None if same else f"another {type(found).__name__}", same, 0.0)


def _of_arrays(expected: Any, found: Any) -> Comparison:
    if (expected.dtype, expected.shape) != (found.dtype, found.shape):
        return Comparison(f"{found.dtype} {found.shape} for {expected.dtype} {expected.shape}", False, 0.0)
    if expected.tobytes() == found.tobytes():
        return Comparison(None, True, 0.0)
    if expected.dtype.kind not in "fc":
        return Comparison(f"other {expected.dtype} values", False, 0.0)
    finite = np.isfinite(expected) & np.isfinite(found)
    if not np.array_equal(expected[~finite], found[~finite], equal_nan=True):
        return Comparison("other infinities or NaNs", False, 0.0)
    precision = np.finfo(expected.dtype)
    scale = float(np.abs(expected[finite]).max(initial=precision.tiny))
    difference = float(np.abs(expected[finite] - found[finite]).max(initial=0)) / scale
    return Comparison(f"off by {difference:.1e}" if difference > math.sqrt(precision.eps) else None, False, difference)


def compared(expected: Any, found: Any) -> Comparison:
    """Types, dtypes, shapes and integers must be equal, and floats must agree in half their digits."""
    parts = list(_comparisons(expected, found))
    problem = next((part.problem for part in parts if part.problem), None)
    return Comparison(problem, all(p.same_bits for p in parts), max((p.difference for p in parts), default=0.0))


def measured(path: Path, warm_up: float) -> dict[str, Any]:
    runs = _in_turns(path, warm_up)
    writes = runs["numpy"].get("writes")
    failures = {name: run["failure"] for name, run in runs.items() if "failure" in run}
    if failure := failures.get("numpy") or failures.get("garray"):
        comparison = Comparison(failure, False, 0.0)
    else:
        comparison = compared(runs["numpy"]["outcome"], runs["garray"]["outcome"])
    seconds = {name: run["seconds"] for name, run in runs.items() if name not in failures}
    return {"name": path.stem, "writes": writes, "seconds": seconds, "failures": failures, **comparison._asdict()}


def _speedup(row: dict[str, Any], when: str, of: str, over: str) -> float | None:
    seconds = row["seconds"]
    return seconds[over][when] / seconds[of][when] if of in seconds and over in seconds else None


_PAIRS = ("garray", "numpy"), ("numba", "numpy"), ("garray", "numba")
_HEADING = (
    f"{'':26}{'first call, ms':^27}{'warm, ms':^33}{'warm speed':^27}\n{'program':26}"
    + "".join(f"{name:>{width}}" for width in (9, 11) for name in _CONTENDERS)
    + f"{'ga/np':>9}{'nb/np':>9}{'ga/nb':>9}  garray's results"
)


def _line(row: dict[str, Any]) -> str:
    cells = [
        f"{1e3 * row['seconds'][name][when]:{width}.{digits}f}" if name in row["seconds"] else "-".rjust(width)
        for when, width, digits in (("first", 9, 1), ("warm", 11, 4))
        for name in _CONTENDERS
    ]
    speedups = [_speedup(row, "warm", *pair) for pair in _PAIRS]
    cells += ["-".rjust(9) if speedup is None else f"{speedup:8.2f}x" for speedup in speedups]
    verdict = "same bits" if row["same_bits"] else f"differ by {row['difference']:.0e}"
    if row["problem"]:
        verdict = f"{'NO REFERENCE' if 'numpy' in row['failures'] else 'WRONG'}: {row['problem'].splitlines()[0]}"
    return f"{row['name']:26}{''.join(cells)}  {verdict}{'  SLOWER' * ((speedups[0] or 1) < 1 / 1.1)}"


def _means(rows: list[dict[str, Any]]) -> Iterator[str]:
    """Each is over the programs that both contenders ran."""
    for of, over in _PAIRS:
        first, warm = ([s for row in rows if (s := _speedup(row, when, of, over))] for when in ("first", "warm"))
        if warm:
            yield (
                f"{of} over {over}, geometric mean of {len(warm)}: "
                f"first call {statistics.geometric_mean(first):.3g}x, warm {statistics.geometric_mean(warm):.3g}x"
            )


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="of programs; by default all")
    parser.add_argument("--warm-up", type=float, default=1.5, help="seconds of calls before the timed ones")
    parser.add_argument("--json", type=Path, help="where to keep the figures")
    arguments = parser.parse_intermixed_args(argv)
    files = sorted(arguments.folder.resolve().glob("*.py"))
    paths = {path.stem: path for path in files if _comment(path.read_text(encoding="utf-8"), "run")}
    if not paths or not paths.keys() >= {*arguments.names}:
        parser.error(f"the programs with a #run: comment in {arguments.folder} are: {', '.join(paths) or 'none'}")
    rows: list[dict[str, Any]] = []
    print(_HEADING)
    for name in arguments.names or paths:
        rows.append(measured(paths[name], arguments.warm_up))
        print(_line(rows[-1]), flush=True)
        if arguments.json:
            report = {"python": platform.python_version(), "numpy": np.__version__, "programs": rows}
            arguments.json.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    print("", *_means(rows), sep="\n")
    return int(any(row["problem"] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
