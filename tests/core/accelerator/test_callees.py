"""The list of callees in `garray_run._callees`: each touches only its arguments, and the engine does it as NumPy does.

The sweep chooses a device for its whole process, so the tests run it as a command, which also runs it more widely:

    GARRAY_BACKEND=cpu python test_callees.py ROUNDS [--seed N] [--every N] [--only REGEX]
"""

import argparse
import builtins
import contextlib
import importlib
import inspect
import itertools
import os
import random
import re
import runpy
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.special

import garray as ga
from garray_cpu import _tiering
from garray_run import _callees, _calls, _dispatch, _session
from garray_run._ledger import ledger
from garray_run._values import kinds

DEVICES = os.environ.get("GARRAY_TEST_DEVICES", "numpy,cpu,opencl").split(",")
LISTED = [callee for owner in _callees._TABLES for callee in _callees.listed(owner)]
NOT_INPUTS = re.compile(r"out|output|overwrite.*|copy|key|func.*|callback|distances|return_.*")
OWNERS = {
    "numpy.ndarray": lambda: [np.ones(3)],
    "numpy.random": lambda: [np.random.default_rng(0), np.random.RandomState(0)],
    "list": lambda: [[]],
    "dict": lambda: [{}],
}


def functions_of(callee):
    """What it names, with whether that is a method. A method's object is one of its `most` arguments."""
    owner, _, name = callee.name.rpartition(".")
    if owner in OWNERS:
        return [(getattr(type(x), name), x) for x in OWNERS[owner]() if hasattr(x, name)]
    return [(getattr(importlib.import_module(owner), name), None)]


def test_each_listed_name_exists_and_is_recognised():
    kinds.find_numpy()
    missed = []
    for callee in LISTED:
        assert functions_of(callee), callee.name
        for function, owner in functions_of(callee):
            if owner is None:
                found = _calls.is_global(function) and _callees.callee_of(function)
            else:
                found = _calls.method_of(owner, getattr(owner, callee.name.rpartition(".")[2]))
            if not found or found.name != callee.name:
                missed.append(callee.name)
    assert not missed


def test_a_namesake_is_not_taken_for_a_listed_function(monkeypatch):
    def clip(x, low, high):
        raise AssertionError

    monkeypatch.setattr(np, "clip", clip)
    assert _callees.callee_of(clip) is None
    assert _callees.callee_of(np.frompyfunc(builtins.abs, 1, 1)) is None


def test_no_argument_by_place_is_an_output_or_a_callback():
    signed, wrong = 0, []
    for callee in [callee for callee in LISTED if not callee.name.startswith("dict.")]:  # their `key` is no callback
        for function, _ in functions_of(callee):
            with contextlib.suppress(ValueError):  # some that are written in C have no signature
                parameters = inspect.signature(function).parameters.values()
                names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
                wrong += [(callee.name, name) for name in names[: callee.most] if NOT_INPUTS.fullmatch(name)]
                signed += 1
    assert set(wrong) <= {("builtins.map", "function")}  # `map` calls nothing until it is walked
    assert signed > len(LISTED) // 2


def samples():
    matrix, vector = np.array([[4.0, 1, 0], [1, 5, 2], [0, 2, 6]]), np.array([3.0, np.nan, 1])
    return [
        matrix,
        vector,
        np.array([2, 0, 1]),
        1,
        np.array([0.5]),
        matrix > 1,
        [matrix.copy()],
        (3, 3),
        "ij->i",
        float,
    ]


def test_no_listed_callee_changes_an_argument_but_the_first_of_one_that_writes(capfd):
    pool, uncalled, wrong = samples(), [], set()
    arrays = [x for x in (*pool, pool[6][0]) if type(x) is np.ndarray]
    originals = [x.tobytes() for x in arrays]
    choices = [args for n in range(3) for args in itertools.product(pool, repeat=n)]
    choices += [*itertools.product(pool[:4], repeat=3), (pool[0], 0, 1), (pool[2], 0, 3), (pool[5], pool[1], pool[1])]
    choices += [
        ([pool[5]], [pool[0]]),
        (pool[1], [pool[2]], 0),
        (pool[2], pool[2], 0),
        (pool[1], pool[0], 0),
        (1, 2, 3),
    ]
    choices += [((pool[2], pool[2]), (3, 3)), (pool[0], pool[5], 1), ([1, 2],), (0,), (pool[2], 3, 0), (1, ""), ("a",)]
    for callee in LISTED:
        calls, owner_name = 0, callee.name.rpartition(".")[0]
        for (function, owner), args in itertools.product(functions_of(callee), choices):
            owner = [1, 2] if owner_name == "list" else {1: 2} if owner_name == "dict" else owner
            args = args if owner is None or owner_name == "numpy.ndarray" else (owner, *args)
            # `rot90` writes to a `k` that is an array, but a view with a second array counts as foreign.
            is_foreign = callee.kind == _callees.VIEWS and any(type(x) is np.ndarray for x in args[1:])
            if len(args) > callee.most or is_foreign:
                continue
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                function(*args)
                calls += 1
            for x, original in zip(arrays, originals):
                if x.tobytes() != original:
                    x.flat = np.frombuffer(original, x.dtype)
                    wrong |= set() if callee.writes and x is args[0] else {callee.name}
        uncalled += [callee.name] * (not calls)
    assert not wrong
    assert not uncalled


# The sweep. In a call, `x`, `y` and `z` are arrays of one shape, `w` is an array that broadcasts to it or a scalar,
# `s` is a scalar, `m` a mask, `k` a vector of indices, `v` a vector as long as the last axis, and `f` a small array of
# x's rank.

REDUCED = ["x", "x, axis", "x, axis=axis, keepdims=keep", "x, axis=(0, -1)", "x, axis=0, out=y[0]"]
TRANSFORMED = ["x", "x, 6", "x, axis=axis", "x, norm='ortho'"]
TRANSFORMED_N = ["x", "x, (4, 6), (0, 1)", "x, axes=(1, 0)", "x, norm='forward'"]
ARGUMENTS = {
    "where": ["m, x, w", "x, w, s", "m, s, 2", "m"],
    "clip": ["x, 1, 3", "x, w, y", "x, None, s", "x, min=s", "x, 3, 1", "x, 0, 2, out=y", "x, -300, 300"],
    "sum mean": [*REDUCED, "x, axis, dtype=dtype"],
    "max min amax amin any all argmax argmin count_nonzero": REDUCED,
    "std var": [*REDUCED, "x, ddof=1", "x, axis, ddof=4"],
    "roll": ["x, 2", "x, -1, axis", "x, (1, 2), (0, -1)", "x, 0, 0", "x, 1.5"],
    "copy flatten": ["x", "x, order='F'", "x, order='K'", "x, order='A'"],
    "conj conjugate abs sinc angle": ["x"],
    "array": ["x", "x, dtype", "[x, y]", "x, order='F'", "x, copy=True", "[v, v.size * [1]]"],
    "zeros_like ones_like empty_like": ["x", "x, dtype", "x, order='C'"],
    "full_like": ["x, s", "x, w", "x, 2, dtype"],
    "zeros ones empty": ["shape", "shape, dtype", "shape, dtype, 'F'", "5", "(2, -1)", "(2.0, 3)"],
    "full": ["shape, s", "shape, w", "shape, 3, dtype", "shape, 300, np.int8"],
    "diff": ["x", "x, 2", "x, 1, axis", "x, 0", "x, 4, 0"],
    "round around": ["x", "x, 1", "x, -1"],
    "select": ["[m, ~m], [x, y]", "[m], [w], s", "[x], [y]"],
    "gradient": ["x", "x, 2.0", "x, axis=axis", "x, edge_order=2", "x, v, axis=-1"],
    "cross": ["x[..., :3], y[..., :3]", "x, y", "x[..., :3], v[:3]", "x[:3], y[:3], axis=0"],
    "outer": ["x[..., :4], v", "v, s"],
    "meshgrid": ["v, k", "v, k, v[:2], indexing='ij'", "v"],
    "concatenate stack": ["[x, y]", "(x, y, z), axis", "[x, w]", "x", "[x, y], dtype=dtype"],
    "hstack vstack column_stack dstack": ["[x, y]", "(x, w)", "[v, v]"],
    "pad": ["x, 1", "x, (2, 0), 'edge'", "x, 2, mode='wrap'", "x, 1, 'reflect'", "x, 1, constant_values=s", "x, -1"],
    "tile": ["x, 2", "x, (2, 1)", "x, 1", "x, 0"],
    "repeat": ["x, 2", "x, 2, axis", "x, 1, 0", "x, -1", "x[:3], k[:3], 0"],
    "tril triu": ["x", "x, -1"],
    "cumsum": ["x", "x, axis", "x, axis, dtype=dtype"],
    "dot inner vdot matmul": ["x, y", "x, y.T", "x, v", "v, v", "v, x.T", "x, s"],
    "tensordot": ["x, y", "x, y.T, 1", "x, y, ([0], [0])"],
    "einsum": ["'...i,...i', x, y", "'ij,kj->ik', x, y", "'ij->j', x", "'ij->ji', x", "'i,i', v, v",
               "'...,...->...', x, w"],
    "sort": ["x", "x, axis"],
    "astype": ["x, dtype", "x, dtype, order='C'", "x, x.dtype", "x, dtype, copy=False"],
    "fill": ["x, s"],
    "norm": ["x", "x, axis=axis", "x, 1, axis, keep", "x, np.inf, 0", "x, 'fro'", "x, 3, -1", "x, 0, 0"],
    "fft ifft rfft irfft": TRANSFORMED,
    "fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn": TRANSFORMED_N,
    "dct idct dst idst": ["x", "x, 1", "x, 3, axis=axis", "x, 4, 6, norm='ortho'"],
    "dctn idctn dstn idstn": ["x", "x, 3, axes=0", "x, norm='ortho'"],
    "fftshift ifftshift": ["x", "x, axis"],
    "convolve correlate": ["x, f", "x, f, mode='wrap'", "x, f, mode='constant', cval=2", "x, v[:3]"],
    "convolve1d correlate1d": ["x, v[:3]", "x, [1, 2, 1, 0], axis, mode='nearest'"],
    "gaussian_filter gaussian_filter1d": ["x, 1.0", "x, 0.7, mode='mirror'", "x, 0"],
    "laplace": ["x", "x, mode='wrap'"],
    "sobel prewitt": ["x", "x, axis"],
    "uniform_filter uniform_filter1d maximum_filter minimum_filter median_filter":
        ["x, 3", "x, 2, mode='wrap'", "x, 0"],
    "convolve2d correlate2d": ["x, f", "x, f, 'same', 'wrap'", "x, f, mode='valid'", "x, f, fillvalue=2"],
    "logsumexp softmax log_softmax": ["x", "x, axis"],
}  # fmt: skip
ARGUMENTS_OF = {name: arguments for names, arguments in ARGUMENTS.items() for name in names.split()}
SYMBOLS = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**", "matmul": "@",
    "and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>", "neg": "-", "pos": "+", "invert": "~",
    "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!=",
}  # fmt: skip
INDEXING = {
    "gather": ["r = x[k]", "r = x[:, k]", "r = x[k, k]", "r = x[k[:, None], k]", "r = x[[0, -1]]", "r = x[k, :, k]",
               "r = x[0, ..., k]", "r = x[None, k, ::-1]", "r = x[[0, 99]]", "r = x[..., k]"],
    "select": ["r = x[m]", "r = x[m[..., 0]]", "r = x[..., m[0]]", "r = x[m.T]"],
    "assign": ["x[...] = w", "x[1:] = x[:-1]", "x[::-1] = x", "x[0] = s", "x[m] = s", "x[..., 0] = v",
               "x[:] = y[None]"],
    "scatter": ["x[k] = s", "x[k] = v", "x[:, k] = s", "x[m] = v[:1]", "x[m] = v", "x[k, k] = k", "x[[0, 99]] = s"],
}  # fmt: skip
DTYPES = ["?", "i1", "u1", "i2", "i4", "u4", "i8", "i8", "u8", "f2", "f4", "f4", "f8", "f8", "f8", "c8", "c16"]
SHAPES = [(5,), (4, 5), (4, 5), (4, 4), (3, 4, 5), (3, 4, 5), (1, 5), (4, 1, 3), (72, 64), (1,), (0, 4)]
SCALARS = [True, 0, 1, 2, -1, 3, 300, 2**40, 2**63, 0.5, 2.0, -1.5, 1 + 2j, np.True_, np.int8(-3), np.uint8(3),
           np.int64(2), np.uint64(5), np.float32(0.5), np.float64(2), np.complex64(1j)]  # fmt: skip
EXTREME_SCALARS = [float("nan"), float("inf"), -0.0, 1e300, -(2**63), 2**70]

# docs/api.md bounds the error against exact arithmetic, and NumPy's own result may be a few ULP off that.
NUMPYS_ULP = 4
ULP = {"multiply": (0, 2), "square": (0, 2), "divide": (0, 4), "reciprocal": (0, 4), "power": (16, 64),
       "sqrt": (0, 4), "absolute": (0, 4), "sign": (0, 8), "arctan2": (6, 6), "hypot": (4, 4), "cbrt": (4, 4),
       "log1p": (2, 16), "float_power": (16, 64)}  # fmt: skip
ULP |= dict.fromkeys(["exp", "exp2", "expm1"], (3, 16)) | dict.fromkeys(["tan", "tanh", "arctan", "arctanh"], (5, 16))
ULP |= dict.fromkeys(re.findall(r"\w+", "log log2 log10 sin cos sinh cosh arcsin arccos arcsinh arccosh"), (4, 16))
ULP |= {"mul": ULP["multiply"], "truediv": ULP["divide"], "pow": ULP["power"], "abs": ULP["absolute"]}
ULP |= {f"i{name}": ULP[name] for name in ("mul", "truediv", "pow")} | {"outer": ULP["multiply"]}
COMPOSED = re.compile(
    r"scipy\..*|.*\.(mean|std|var|norm|sinc|angle|gradient|logaddexp2?|deg2rad|rad2deg|radians|degrees|i?r?fft[2n]?)"
)
"""These round several times, and get the bound of a sum: 64 eps of the largest operand or result."""
SUMMED = re.compile(r".*\.(sum|cumsum|dot|inner|vdot|matmul|tensordot|einsum|cross)")
"""These get no extremes, and then every partial sum is exact, so the order of the terms cannot matter."""
ANY_ZERO = re.compile(r".*\.(a?max|a?min|maximum|minimum|fmax|fmin|clip|sort)")
"""NumPy does not say which of 0.0 and -0.0 these give."""


def calls():
    """For each callee that the engine may do, statements that call it and leave their result in `r`."""
    found = dict(INDEXING)
    for name, callee in _callees.OPERATORS.items():
        symbol = SYMBOLS[name[callee.writes :]]
        if callee.engine == _callees.NUMPY_ONLY:
            continue
        if name in ("neg", "pos", "invert"):
            found[callee.name] = [f"r = {symbol}x"]
        elif callee.writes:
            found[callee.name] = [f"r = x; r {symbol}= {y}" for y in ("w", "s", "y", "x[::-1]", "y.T")]
        else:
            pairs = "xy", "xw", "xs", "sx", "wx", "xv", ("x", "y.T")
            found[callee.name] = [f"r = {x} {symbol} {y}" for x, y in pairs]
    for module in (np, scipy.special):
        for function in {x for x in vars(module).values() if type(x) is np.ufunc}:
            callee = _callees.callee_of(function)
            if callee is not None and callee.engine != _callees.NUMPY_ONLY:
                inputs = ", ".join("xwz"[: function.nin])
                lists = [inputs] * 3 + [f"{inputs}, out=y", f"{inputs}, out=x", f"{inputs}, dtype=dtype"]
                lists += [f"{inputs}, order='F'", *["s, x", "x, y"] * (function.nin == 2)]
                lists = ARGUMENTS_OF["matmul"] if function is np.matmul else lists
                found[callee.name] = [f"r = {callee.name}({arguments})" for arguments in lists]
    for callee in LISTED:
        owner, _, name = callee.name.rpartition(".")
        if callee.engine != _callees.NUMPY_ONLY:
            lists = ARGUMENTS_OF[name]
            if owner == "numpy.ndarray":
                parts = [arguments.partition(", ") for arguments in lists]
                found[callee.name] = [f"r = {x}.{name}({rest})" for x, _, rest in parts]
            else:
                found[callee.name] = [f"r = {callee.name}({arguments})" for arguments in lists]
    return dict(sorted(found.items()))


def array_of(luck, shape, dtype, values, is_written=False):
    """`values` is "plain" for small quarters, "special" for NaN and infinities too, or "extreme" for the limits too."""
    dtype, draw = np.dtype(dtype), np.random.default_rng(luck.getrandbits(32))
    x = draw.integers(0 if dtype.kind in "ub" else -8, 2 if dtype.kind == "b" else 9, (2, *shape))
    x = np.array((x[0] + 1j * x[1]) / 4 if dtype.kind == "c" else x[0] / 4 if dtype.kind == "f" else x[0], dtype)
    odd = [np.nan, np.inf, -np.inf, -0.0] * (dtype.kind == "f" and values != "plain")
    if values == "extreme" and dtype.kind in "iuf":
        limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        odd += [limits.min, limits.max] + ([limits.tiny, limits.smallest_subnormal] if dtype.kind == "f" else [])
    for value in luck.sample(odd, min(len(odd), luck.randint(1, 6))) if x.size else ():
        x.flat[luck.randrange(x.size)] = value
    layout = (
        luck.choice(["C", "C", "F", "transposed", "strided", "reversed", "broadcast"]) if x.ndim and x.size else "C"
    )
    if layout == "transposed":
        order = luck.sample(range(x.ndim), x.ndim)
        return x.transpose(order).copy().transpose(np.argsort(order))
    if layout == "strided":
        return np.repeat(x, 2, axis=-1)[..., ::2]
    if layout == "broadcast" and not is_written:
        return np.broadcast_to(x[:1], shape)
    return np.flip(x) if layout == "reversed" else x.copy("F" if layout == "F" else "C")


def operands_of(seed, name, statement):
    luck = random.Random(seed)
    shape, dtype, values = luck.choice(SHAPES), luck.choice(DTYPES), luck.choice(["plain", "special", "extreme"])
    if re.search(r"dtype|\] = |full|fill|pad", statement) or re.search(r"fft|ndimage|signal", name):
        values = "plain"  # NumPy does not say what NaN is as an integer, nor SciPy how far NaN spreads in a filter
    elif values == "extreme" and (COMPOSED.fullmatch(name) or SUMMED.fullmatch(name)):
        values = "special"

    def another(shape):
        return array_of(luck, shape, luck.choice([dtype, luck.choice(DTYPES)]), values)

    scalars = SCALARS + EXTREME_SCALARS * (values == "extreme")
    scalars = [s for s in scalars if values == "extreme" or abs(s) < 1000]
    other = luck.choice([shape, shape[-1:], (*shape[:-1], 1), (), None, None, (7,)])
    makers = {
        "x": lambda: array_of(luck, shape, dtype, values, is_written=luck.random() < 0.5),
        "y": lambda: another(shape),
        "z": lambda: another(shape),
        "w": lambda: luck.choice(scalars) if other is None else another(other),
        "s": lambda: luck.choice(scalars),
        "m": lambda: array_of(luck, shape, bool, values),
        "k": lambda: np.array(luck.sample([0, 1, 2], 3), luck.choice(["i8", "i4", "u1"])) - luck.choice([0, 0, 0, 3]),
        "v": lambda: another(shape[-1:]),
        "f": lambda: another((3, 2, 3)[: len(shape)]),
        "shape": lambda: shape,
        "axis": lambda: luck.choice([0, 0, 1, -1, -1, 2, 5, None]),
        "keep": lambda: luck.random() < 0.5,
        "dtype": lambda: luck.choice([np.dtype(luck.choice(["?", "i2", "i8", "f4", "f8", "c16"])), float, np.float32]),
    }
    return {key: makers[key]() for key in names_in(statement)}


def names_in(statement):
    return sorted(set(re.findall(r"(?<![.'])\b([xyzwsmkvf]|shape|axis|keep|dtype)\b(?!=)", statement)))


def outcome(function, operands):
    try:
        return function(**operands)
    except Exception as error:
        return error


def facts_of(result, operands):
    """All but the values."""
    if isinstance(result, Exception):
        return type(result), str(result)
    if type(result) in (tuple, list):
        return type(result), [facts_of(part, operands) for part in result]
    if type(result) is not np.ndarray:
        return (type(result),)
    arrays = {name: x for name, x in operands.items() if type(x) is np.ndarray}
    aliases = [(name, result is x) for name, x in arrays.items() if result is x or np.shares_memory(result, x)]
    strides = [stride for stride, n in zip(result.strides, result.shape) if n > 1 and result.size]
    return result.dtype, result.shape, strides, result.flags.owndata, result.flags.writeable, aliases


def wrong_value(name, found, expected, inputs):
    """The first element that is out of bounds, as a message."""
    if type(expected) in (tuple, list):
        return next(filter(None, (wrong_value(name, *pair, inputs) for pair in zip(found, expected))), None)
    if expected is None or isinstance(expected, Exception) or "empty" in name:
        return None
    found, expected = np.asarray(found), np.asarray(expected)
    is_right = (found == expected) | ((found != found) & (expected != expected))
    if expected.dtype.kind in "fc":
        ulp = ULP.get(name.rpartition(".")[2], (0, 0))[any(x.dtype.kind == "c" for x in (expected, *inputs))]
        limits = max((np.finfo(x.dtype) for x in (expected, *inputs) if x.dtype.kind in "fc"), key=lambda f: f.eps)
        if expected.dtype.kind == "c" and SUMMED.fullmatch(name):  # which part is NaN depends on the BLAS
            is_right |= ~np.isfinite(found) & ~np.isfinite(expected)
        elif COMPOSED.fullmatch(name):
            scale = max(float(np.max(abs(x), where=np.isfinite(x), initial=1)) for x in (expected, *inputs))
            is_right |= abs(found - expected) <= 64 * float(limits.eps) * scale
        elif ulp:
            unit = np.maximum(float(limits.eps) * abs(expected).astype(float), float(limits.smallest_subnormal))
            is_right |= np.isfinite(expected) & (abs(found - expected) <= (ulp + NUMPYS_ULP) * unit)
        elif expected.dtype.kind == "f" and not (ANY_ZERO.fullmatch(name) or SUMMED.fullmatch(name)):
            is_right &= (expected != 0) | (np.signbit(found) == np.signbit(expected))
    if is_right.all():
        return None
    at = np.unravel_index(np.argmin(is_right), is_right.shape)
    sources = [np.broadcast_to(x, expected.shape)[at] for x in inputs if x.shape in ((), expected.shape)]
    return f"{found[at]!r} for {expected[at]!r} at {[*map(int, at)]}, where the operands have {sources}"


def difference(name, statement, function, seed):
    originals, mine, theirs = (operands_of(seed, name, statement) for _ in range(3))
    inputs = [np.asarray(x) for key, x in originals.items() if key in "xyzwsvf"]
    arrays = [key for key, x in originals.items() if type(x) is np.ndarray]
    expected, found = outcome(function, theirs), outcome(ga.accelerate(function), mine)
    if facts_of(found, mine) != facts_of(expected, theirs):
        fault = f"{facts_of(found, mine)} for {facts_of(expected, theirs)}"
    elif isinstance(expected, ValueError) and "negative integer powers" in str(expected):
        fault = None  # NumPy has stopped half way, and left the contents of its buffer in the output
    else:
        found, expected = [found, *map(mine.get, arrays)], [expected, *map(theirs.get, arrays)]
        fault = wrong_value(name, found, expected, [x for x in inputs if x.dtype != object])
    shown = {key: f"{x.dtype}{x.shape}{x.strides}" if key in arrays else x for key, x in originals.items()}
    return fault and f"{statement}  with {shown}, seed {seed}: {fault}"


def functions_for(statements, path):
    """The accelerator reads a function's source, so they are written to a file."""
    text = "import builtins, numpy, numpy as np, scipy.fft, scipy.ndimage, scipy.signal, scipy.special\n"
    for n, line in enumerate(statements):
        text += f"def f{n}({', '.join(names_in(line))}):\n    r = None\n    {line}\n    return r\n"
    path.write_text(text)
    namespace = runpy.run_path(str(path), run_name=path.stem)
    return [namespace[f"f{n}"] for n in range(len(statements))]


def sweep():
    parser = argparse.ArgumentParser()
    parser.add_argument("rounds", type=int, help="how many calls of each callee to compare")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every", type=int, default=1, help="take one callee in so many")
    parser.add_argument("--only", default="", help="take the callees whose names match")
    options = parser.parse_args()
    _session.configure(os.environ.get("GARRAY_BACKEND") or "cpu", forced=True)
    _tiering.THRESHOLD = 0  # or NumPy would stand in for all the kernels of `cpu`, on arrays so small
    warnings.simplefilter("ignore")
    devices, untaken, faults, compared = [], [], 0, 0
    _dispatch.observers.append(lambda device, why: device and devices.append(device))
    chosen = [item for item in calls().items() if re.search(options.only, item[0])][:: options.every]
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, statements) in enumerate(chosen):
            functions, before = functions_for(statements, Path(folder, f"calls{number}.py")), len(devices)
            is_lacking = False
            for turn in range(options.rounds + 200):  # a few more, if the engine has declined all so far
                if turn >= options.rounds and len(devices) > before:
                    break
                which, seed = turn % len(statements), f"{name} {options.seed} {turn}"
                fault = difference(name, statements[which], functions[which], seed)
                compared, faults = compared + 1, faults + bool(fault)
                if fault:
                    print(fault, flush=True)
                if ".fft." in name and ledger.engine is not None:  # OpenCL may have no FFT
                    is_lacking |= "has no routine for" in ledger.engine.objection
            untaken += [name] * (len(devices) == before and not is_lacking)
    if ledger.engine is None:
        print("The engine stopped:", _dispatch.tiers.why_not())
    print(f"callees={len(chosen)} calls={compared} taken={len(devices)} faults={faults} untaken={untaken}")
    return int(bool(faults or untaken))


def assert_sweep_passes(device, *arguments):
    environment = os.environ | {"GARRAY_BACKEND": device}
    done = subprocess.run([sys.executable, __file__, *arguments], env=environment, capture_output=True, text=True)
    assert done.stdout.endswith("faults=0 untaken=[]\n"), done.stdout + done.stderr
    assert "The engine stopped" not in done.stdout


@pytest.mark.parametrize("name", DEVICES)
def test_the_engine_takes_each_callee_and_gives_what_numpy_gives(name):
    assert_sweep_passes(name, *(["14"] if name == "numpy" else ["2", "--every", "13"]))


def test_rounded_extremes_reciprocals_of_zero_and_even_coordinates_give_what_numpy_gives():
    assert_sweep_passes("numpy", "110", "--seed", "1", "--only", "round|reciprocal|gradient")


if __name__ == "__main__":
    sys.exit(sweep())
