"""Every public function does what NumPy's does with a Series, a masked array and a list of strings."""

import inspect
import warnings

import numpy as np
import pandas as pd
import pytest

import garray as ga

SAMPLES = {
    "series": lambda: pd.Series([3.0, np.nan, 1.0], index=[7, 5, 6]),
    "integer series": lambda: pd.Series([2, 0, 1], index=[7, 5, 6]),
    "masked": lambda: np.ma.masked_array([[4.0, 1.0], [1.0, 9.0]], [[0, 1], [0, 0]]),
    "strings": lambda: ["pear", "fig", "pear"],
}
NOT_OF_ARRAYS = {
    # These change NumPy's settings, print, or start its tests.
    *("set_printoptions", "printoptions", "seterr", "seterrcall", "setbufsize", "info", "test", "show_config"),
    # These take a function, a file or dtypes, which none of the samples is.
    *("vectorize", "errstate", "frompyfunc", "finfo", "iinfo"),
}
TAKE_LISTS_TOO = {"array2string", "array_str"}
UNSET = {"empty", "empty_like"}
TO_THE_DEVICE = {"array", "asarray", "asanyarray", "asarray_chkfinite", "ascontiguousarray", "asfortranarray"}
TO_THE_DEVICE |= {"indices"}  # which takes a Series only for a shape
FUNCTIONS = [
    (ours, numpys, name)
    for ours, numpys in ((ga, np), (ga.linalg, np.linalg), (ga.fft, np.fft))
    for name in numpys.__all__
    if callable(found := getattr(numpys, name)) and not inspect.isclass(found) and name not in NOT_OF_ARRAYS
]


def outcome(function, args):
    with warnings.catch_warnings(action="ignore"):
        try:
            result = function(*args)
            return list(result) if inspect.isgenerator(result) else result
        except Exception as error:
            return error


def assert_alike(actual, expected, name, may_be_ours):
    if isinstance(expected, Exception):
        assert isinstance(actual, type(expected)), f"{actual!r}, not {expected!r}"
    elif isinstance(expected, tuple | list):
        for one, other in zip(actual, expected, strict=True):
            assert_alike(one, other, name, may_be_ours)
    elif isinstance(actual, ga.garray):
        assert may_be_ours
        np.testing.assert_array_equal(actual.get(), expected)
    else:
        assert type(actual) is type(expected), f"{actual!r}, not {expected!r}"
        if name not in UNSET:
            assert str(outcome(repr, [actual])) == str(outcome(repr, [expected]))


@pytest.mark.parametrize("sample", SAMPLES)
def test_every_function_gives_numpys_result_or_exception(simulation, sample, subtests, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make = SAMPLES[sample]
    for ours, numpys, name in FUNCTIONS:
        if sample == "strings" and name in TAKE_LISTS_TOO:
            assert getattr(ours, name)(make()) == getattr(numpys, name)(np.array(make()))
            continue
        for arguments in ([make], [make, make], [make, lambda: 1], [make, make, make]):
            if name == "clip" and len(arguments) == 2:
                arguments = [*arguments, lambda: None]  # NumPy refuses one bound by place, and the Array API takes it
            actual, expected = (outcome(getattr(m, name), [each() for each in arguments]) for m in (ours, numpys))
            try:
                assert_alike(
                    actual, expected, name, name in TO_THE_DEVICE or name.startswith("from") or sample == "strings"
                )
            except Exception:
                with subtests.test(name, arguments=len(arguments)):
                    raise


def test_every_public_name_of_numpy_resolves():
    for ours, numpys in (
        (ga, np),
        (ga.linalg, np.linalg),
        (ga.fft, np.fft),
        (ga.lib, np.lib),
        (ga.testing, np.testing),
    ):
        assert [name for name in numpys.__all__ if not hasattr(ours, name)] == []
