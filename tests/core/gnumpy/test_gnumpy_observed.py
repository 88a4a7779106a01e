"""gnumpy does what the original was seen to do, and what NumPy does where the original failed."""

import copy
import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import garray as ga
import gnumpy

LINES = (Path(__file__).parent / "data" / "observed.txt").read_text().splitlines()
CASES = [re.split("  (?:=>|<=)  ", line) for line in LINES if not line.startswith("#")]
ITEM = re.compile(
    r"(?:garray|ndarray\[\w+\])\([\d, ]*\) \[[^]]*\]|np\.\w+ \[[^]]*\]|str '\w*'|(?:float|int|bool) [^,)]+"
)


def evaluate(expression, g, G):
    A, V = np.arange(12.0).reshape(3, 4), np.array([1.0, 2, 3, 4])
    names = {"np": np, "nan": np.nan, "inf": np.inf, "copy": copy, "pickle": pickle, "g": g, "G": G, "A": A, "V": V}
    names |= {"a": G(A), "v": G(V), "z": G(3.0), "t": G(np.arange(24.0).reshape(2, 3, 4)), "e": g.zeros((0, 3))}

    def alias(f):
        a = G(A)
        made = f(a)
        if made is a:
            return "self"
        before = g.as_numpy_array(made)
        a += 100
        return {0: "copy", 100: "alias"}[np.unique(g.as_numpy_array(made) - before).item()]

    *statements, last = expression.split(";")
    names["alias"] = alias
    exec("\n".join(statements), names)
    return eval(last, names)


def host(value):
    return value.as_numpy_array() if isinstance(value, gnumpy.garray) else value


def describe(value):
    """The kind and the values, as the file writes them."""
    if isinstance(value, gnumpy.garray):
        return f"garray{value.shape}", host(value)
    if isinstance(value, np.ndarray):
        return f"ndarray[{value.dtype}]{value.shape}", value
    return ("np." if isinstance(value, np.generic) else "") + type(value).__name__, value


def assert_as_seen(result, seen):
    assert isinstance(result, tuple | list) == seen.startswith("(")
    for value, text in zip(result if seen.startswith("(") else [result], ITEM.findall(seen), strict=True):
        kind, value = describe(value)
        assert text.startswith(kind + " ")
        shown = text[len(kind) + 1 :]
        if kind in ("str", "bool"):
            assert repr(value) == shown
        else:  # The file has six digits, and the original's hardware flushed subnormal numbers to zero.
            expected = np.array(shown.strip("[]").split(), float)
            np.testing.assert_allclose(np.ravel(value)[:12], expected, rtol=6e-6, atol=1e-37)
            assert (
                np.signbit(np.ravel(value)[:12])[expected == 0].tolist() == np.signbit(expected[expected == 0]).tolist()
            )


def assert_as_numpy(expression, in_numpy):
    def ours():
        return host(evaluate(expression, gnumpy, gnumpy.garray))

    try:
        expected = evaluate(in_numpy, np, lambda data, dtype=float: np.array(data, dtype))
    except Exception as error:
        with pytest.raises(type(error)):
            ours()
        return
    result = ours()
    if isinstance(expected, str | np.dtype):
        assert result == expected
    else:
        assert np.shape(result) == np.shape(expected)
        np.testing.assert_allclose(result, np.asarray(expected, float), rtol=1e-6)


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
@pytest.mark.parametrize("device", ["numpy", "cpu"], indirect=True)
def test_expression(device, case):
    expression, seen = case[:2]
    if seen.startswith(("raises", "BUG")) or (seen.startswith("FREE") and "alias" not in expression):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            assert_as_numpy(expression, case[2] if case[2:] else expression)
        return
    with warnings.catch_warnings(action="error", category=ga.ImplicitConversionWarning):
        result = evaluate(expression, gnumpy, gnumpy.garray)
    if seen.startswith("FREE"):
        assert result in ("copy", "alias")
    else:
        assert_as_seen(result, seen)


@pytest.mark.parametrize(
    "expression",
    ["V+v", "V-v", "V*v", "V/v", "A<a", "A==a", "np.float64(2)*v", "np.float32(2)<v", "np.int64(2)-v", "2**v", "v//2"],
)
def test_numpy_on_the_left_stays_on_the_device(simulation, expression):
    before = ga.stats().bytes_downloaded
    assert type(evaluate(expression, gnumpy, gnumpy.garray)) is gnumpy.garray
    assert ga.stats().bytes_downloaded == before
