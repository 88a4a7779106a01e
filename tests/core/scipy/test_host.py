"""The names and the arguments that go to SciPy itself."""

import importlib
import pickle
import pkgutil
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy
import scipy.special
import scipy.stats

import garray as ga
import garray.scipy
from garray.scipy import integrate, optimize, special, stats

pytestmark = [pytest.mark.usefixtures("simulation"), pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")]

X = np.array([0.5, 1.5, 4], np.float32)


def trips():
    return ga.stats().host_fallbacks


def run(code):
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_name_of_scipy_resolves():
    names = [found.name for found in pkgutil.iter_modules(scipy.__path__) if found.ispkg and found.name[0] != "_"]
    for name in [*set(names) - {"misc"}, "sparse.linalg", "sparse.csgraph", "spatial.distance", "signal.windows"]:
        theirs, ours = importlib.import_module(f"scipy.{name}"), importlib.import_module(f"garray.scipy.{name}")
        assert ours.__all__ == list(theirs.__all__)
        assert [each for each in theirs.__all__ if not hasattr(ours, each)] == []
    assert garray.scipy.__version__ == scipy.__version__
    assert garray.scipy.constants.golden == scipy.constants.golden
    assert garray.scipy.interpolate.CubicSpline is scipy.interpolate.CubicSpline


def test_name_that_scipy_lacks_is_an_ordinary_error():
    assert not hasattr(special, "nothing")
    with pytest.raises(ModuleNotFoundError, match=r"garray\.scipy\.nothing"):
        importlib.import_module("garray.scipy.nothing")


def test_trip_is_counted_each_time_and_warned_of_once():
    before = trips()
    with warnings.catch_warnings(record=True, action="always") as caught:
        results = [special.spence(ga.asarray(X)) for _ in range(2)]
    assert trips() == before + 2
    assert [(w.category, w.filename) for w in caught] == [(ga.HostFallbackWarning, __file__)]
    assert "scipy.special.spence" in str(caught[0].message)
    assert type(results[0]) is ga.garray
    np.testing.assert_array_equal(ga.asnumpy(results[0]), scipy.special.spence(X), strict=True)


def test_call_with_nothing_on_the_device_is_scipys_own():
    before = trips()
    assert type(special.spence(X)) is np.ndarray
    assert special.gamma(0.3) == scipy.special.gamma(0.3)
    assert integrate.quad(lambda x: x * x, 0, 3)[0] == pytest.approx(9)
    assert trips() == before


@pytest.mark.parametrize("by_keyword", [False, True])
def test_what_scipy_writes_is_written_back(by_keyword):
    x, whole = ga.asarray(X), ga.zeros(6, np.float32)
    out = whole[::2]
    assert (special.spence(x, out=out) if by_keyword else special.spence(x, out)) is out
    np.testing.assert_array_equal(ga.asnumpy(whole).reshape(3, 2).T, [scipy.special.spence(X), np.zeros(3)])
    with pytest.raises(ValueError, match="read-only"):
        special.spence(x, out=ga.broadcast_to(ga.zeros(1), 3))


def test_arguments_that_the_device_declines(monkeypatch):
    monkeypatch.setattr("garray.scipy.special._incomplete._MOST_TERMS", 16)
    before, z, host = trips(), X * np.complex64(1j), np.zeros(3, np.float32)
    np.testing.assert_array_equal(ga.asnumpy(special.erf(ga.asarray(z))), scipy.special.erf(z), strict=True)
    assert special.erf(ga.asarray(X), out=host) is host
    np.testing.assert_array_equal(host, scipy.special.erf(X))
    assert special.gammainc(ga.asarray(np.array([1e12])), 1e12).item() == scipy.special.gammainc(1e12, 1e12)
    assert trips() == before + 3
    series = pd.Series(X, index=[3, 1, 2])
    pd.testing.assert_series_equal(special.expit(series), scipy.special.expit(series))


def test_error_is_scipys_and_is_no_trip():
    before = trips()
    with pytest.raises(np.exceptions.AxisError):
        special.softmax(ga.ones(3), axis=2)
    assert trips() == before


def test_distributions_and_the_callers_own_functions():
    np.testing.assert_allclose(ga.asnumpy(stats.norm.cdf(ga.asarray(X))), scipy.stats.norm.cdf(X), rtol=1e-6)
    assert isinstance(stats.norm, stats.rv_continuous)
    assert stats.ttest_1samp(ga.asarray(X), 0).df == 2

    def loss(w, target):
        assert type(target) is ga.garray
        return ga.sum((w - target) ** 2).item()

    np.testing.assert_allclose(optimize.minimize(loss, np.zeros(3), args=(ga.asarray(X),)).x, X, atol=1e-5)


def test_compiled_solvers_take_what_the_callers_functions_give():
    target = ga.asarray(X, np.float64)

    def loss(p):
        return ga.sum((p - target) ** 2)

    def slope(p):
        return 2 * (p - target)

    for method in ("L-BFGS-B", "TNC", "SLSQP", "trust-krylov"):
        hessian = {"hess": lambda p: 2 * ga.eye(3)} if method == "trust-krylov" else {}
        for functions in ({"fun": loss, "jac": slope}, {"fun": lambda p: (loss(p), slope(p)), "jac": True}):
            found = optimize.minimize(x0=np.zeros(3), method=method, **functions, **hessian)
            assert type(found.x) is type(found.jac) is np.ndarray
            np.testing.assert_allclose(found.x, X, atol=1e-5)

    def landed(t, y):
        return ga.asarray(y)[0]

    landed.terminal = True
    assert integrate.solve_ivp(lambda t, y: -ga.ones(1), (0, 9), [2.0], events=landed).t[-1] == pytest.approx(2)


def test_functions_can_be_pickled():
    for function in (special.erf, special.softmax, special.spence):
        copy = pickle.loads(pickle.dumps(function))
        ga.testing.assert_array_equal(copy(ga.asarray(X)), function(ga.asarray(X)))


def test_scipys_own_ufuncs_reach_ours():
    before = trips()
    result = scipy.special.xlogy(X, scipy.special.digamma(ga.asarray(X) + 2))
    assert trips() == before
    np.testing.assert_allclose(ga.asnumpy(result), scipy.special.xlogy(X, scipy.special.digamma(X + 2)), atol=1e-5)


def test_scipy_is_needed_only_for_what_it_runs():
    run("""
import math, sys, garray as ga
assert not [name for name in sys.modules if "scipy" in name]
sys.modules["scipy"] = None
from garray.scipy.special import *
import garray.scipy
ga.set_device("numpy")
assert abs(gamma(0.3).item() - math.gamma(0.3)) < 1e-14 and expit(ga.zeros(1)).item() == 0.5
for needs_it in (lambda: garray.scipy.special.spence, lambda: erf(ga.ones(1) * 1j), lambda: garray.scipy.stats):
    try:
        needs_it()
    except ModuleNotFoundError as error:
        assert '"scipy" extra' in str(error)
    else:
        raise AssertionError
""")
