"""Hold the gradient of every public function to finite differences, on the current device.

python tests/core/gradients/sweep.py [--second] [--part K/N] [--like GPU] [--calls N] [--jobs N] [WORD ...]
"""

import argparse
import ast
import contextlib
import functools
import importlib
import multiprocessing
import re
import sys
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from types import SimpleNamespace

import likeness
import numpy as np
import scipy.special
from differences import assert_curvature, assert_gradient

import garray as ga

SCIPY = {
    **{name: name for name in ("special", "fft", "linalg", "ndimage", "signal", "sparse")},
    "solvers": "sparse.linalg",
    "distance": "spatial.distance",
}


def _read_cases():
    for line in Path(__file__).with_name("cases.txt").read_text().splitlines():
        if found := re.fullmatch(r"each ([\w ]+): (.*)", line):
            yield from (found[2].replace("$", name) for name in found[1].split())
        elif line and not line.startswith("#"):
            yield line


CASES = list(_read_cases())


def _arrays():
    """No two elements are near each other or near 0, except in `o`."""
    rng = np.random.default_rng(5)

    def spread(low, high, *shape):
        count = np.prod(shape)
        return low + (high - low) * (rng.permutation(count) + rng.uniform(0.3, 0.7, count)).reshape(shape) / count

    shapes = {"s": (3, 4), "v": (4,), "w": (5,), "t": (2, 3, 4), "u": (80,), "m": (5, 6)}
    arrays = {name: spread(-0.9, 0.8, *shape) for name, shape in shapes.items()}
    arrays["o"] = np.array([0.0, -0.0, 0.3, -0.4])
    return arrays | {"x": spread(0.2, 0.8, 3, 4), "a": spread(-0.5, 0.5, 4, 4) + np.diag([1.5, 2, 2.5, 3])}


ARRAYS = _arrays()
_NUMPY = SimpleNamespace(
    **{name: getattr(np, name) for name in np.__all__ if name in ga.__all__},
    **{name: getattr(scipy.special, name) for name in ("erf", "erfc", "logsumexp")},
    logistic=scipy.special.expit,
    log_1_plus_exp=scipy.special.softplus,
    as_strided=np.lib.stride_tricks.as_strided,
    sliding_window_view=np.lib.stride_tricks.sliding_window_view,
)


def _flattened(result):
    return [x for part in result for x in _flattened(part)] if isinstance(result, tuple | list) else [result]


@functools.cache
def _weights(shape, k):
    return np.random.default_rng(k).uniform(0.5, 1.5, shape)


def functions_of(case):
    """A number that depends on all of the case's results, by garray and by NumPy; and the arrays that it takes."""
    tree = ast.parse(case.removeprefix("kink: "))
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    names = sorted(used & ARRAYS.keys())
    tree.body[-1] = ast.Assign([ast.Name("result", ast.Store())], tree.body[-1].value)
    code = compile(ast.fix_missing_locations(tree), "<case>", "exec")

    def loss(xp, package, arrays):
        scope = {name: importlib.import_module(f"{package}.{SCIPY[name]}") for name in used & SCIPY.keys()}
        scope |= dict(zip(names, arrays), np=xp)
        exec(code, scope)
        parts = [xp.asarray(x).ravel() for x in _flattened(scope["result"])]
        parts = [part for x in parts for part in ((x.real, x.imag) if x.dtype.kind == "c" else (x,))]
        joined = xp.concatenate(parts)
        return (xp.arcsinh(joined + 0.3) * _weights(joined.shape, 0)).sum()

    ours, numpys = functools.partial(loss, ga, "garray.scipy"), functools.partial(loss, _NUMPY, "scipy")
    return ours, numpys, [ARRAYS[name] for name in names]


def check(case, second=False, like=None, calls=1):
    with warnings.catch_warnings(), likeness.of(like) if like else contextlib.nullcontext():
        warnings.simplefilter("ignore", ga.HostFallbackWarning)
        assert_gradient(*functions_of(case), calls)
        if second and not case.startswith("kink: "):
            assert_curvature(*functions_of(case))


def _failure(check, case):
    try:
        check(case)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = " ".join(str(error).split())[:300]
        return f"FAILED {case} | {type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {message}"
    return None


def run_all(check, cases, jobs):
    """Print a line for each failure as it happens and then their count, and return an exit status."""
    trial, failures = functools.partial(_failure, check), 0
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:  # drivers do not survive fork
        futures = [pool.submit(trial, case) for case in cases] if jobs > 1 else []
        outcomes = (future.result() for future in as_completed(futures)) if futures else map(trial, cases)
        for failure in filter(None, outcomes):
            failures += 1
            print(failure, flush=True)
    print(f"{ga.device()}: {len(cases):,} checked, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="only the cases that hold one of these")
    parser.add_argument("--second", action="store_true", help="check second derivatives too")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="share the cases among N processes")
    parser.add_argument("--part", default="0/1", metavar="K/N", help="only every Nth case, from the Kth")
    parser.add_argument("--like", choices=likeness.GPUS, help="on the simulation, take the paths of such a GPU")
    parser.add_argument("--calls", type=int, default=1, metavar="N", help="check the last of N calls")
    options = parser.parse_args()
    first, step = map(int, options.part.split("/"))
    chosen = [case for case in CASES if any(word in case for word in options.words or [""])]
    one = functools.partial(check, second=options.second, like=options.like, calls=options.calls)
    sys.exit(run_all(one, chosen[first::step], options.jobs))
