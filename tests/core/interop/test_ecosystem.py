"""scikit-learn, SciPy, pandas and matplotlib take garrays, and importing garray stays light."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from scipy.optimize import minimize
from scipy.sparse import csr_array

import garray as ga

HOST = np.random.default_rng(0).random((6, 4), np.float32)

# SciPy reads its switch when it is imported, so these run in a process of their own.
_PREAMBLE = """
import numpy as np, garray as ga

rng = np.random.default_rng(0)
X = (rng.standard_normal((60, 5)) * [5, 4, 3, 2, 1]).astype(np.float32)
y = X @ np.arange(5, dtype=np.float32)
labels = (y > 0).astype(np.int64)

def agree(program, *inputs, conversion="refuse"):
    expected = program(*inputs)
    with ga.implicit_conversion(conversion):
        actual = program(*map(ga.asarray, inputs))
    assert isinstance(actual, ga.garray) and actual.device == ga.device(), type(actual)
    np.testing.assert_allclose(actual.get(), expected, rtol=1e-3, atol=1e-3)
"""


def run(program, **environment):
    done = subprocess.run(
        [sys.executable, "-c", program], env={**os.environ, **environment}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_with_array_api(program, device):
    run(_PREAMBLE + textwrap.dedent(program), SCIPY_ARRAY_API="1", GARRAY_BACKEND=str(device))


def test_scikit_learn(simulation):
    program = """
        import sklearn
        from sklearn.decomposition import PCA
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
        from sklearn.linear_model import Ridge

        sklearn.set_config(array_api_dispatch=True)
        agree(lambda X: PCA(2, svd_solver="full").fit_transform(X), X)
        agree(lambda X, y: Ridge(solver="svd").fit(X, y).predict(X), X, y)
        agree(lambda X, labels: LDA().fit(X, labels).predict_proba(X), X, labels)
    """
    run_with_array_api(program, simulation)


def test_scipy(simulation):
    program = """
        from scipy import cluster, fft, integrate, special, stats

        agree(lambda X: special.softmax(X, axis=1), X)
        agree(lambda X: special.logsumexp(X, axis=1), X)
        agree(stats.zscore, X)
        agree(stats.skew, X)
        agree(lambda X, y: stats.pearsonr(X[:, 0], y).statistic, X, y, conversion="allow")  # for its p-value
        agree(fft.rfft, X)
        agree(integrate.trapezoid, X)
        agree(cluster.vq.whiten, X)
    """
    run_with_array_api(program, simulation)


def test_a_result_can_be_masked_as_the_array_api_allows(simulation):
    total = ga.ones(3).sum()
    earlier = total + 1
    total[total > 0] = 7
    assert (total, earlier) == (7, 4)


def test_pandas(device):
    x = ga.asarray(HOST)
    pd.testing.assert_series_equal(pd.Series(x[:, 0]), pd.Series(HOST[:, 0]))
    pd.testing.assert_frame_equal(pd.DataFrame(x), pd.DataFrame(HOST))
    frame = pd.DataFrame({"a": x[:, 0]})
    frame["b"] = x[:, 1]
    pd.testing.assert_frame_equal(frame, pd.DataFrame(HOST[:, :2], columns=["a", "b"]))
    pd.testing.assert_series_equal(frame["a"] + x[:, 1], frame["a"] + HOST[:, 1])
    np.testing.assert_array_equal(ga.asarray(frame), HOST[:, :2], strict=True)


@pytest.mark.parametrize(
    "draw",
    [
        lambda axes, x: axes.imshow(x),
        lambda axes, x: axes.plot(x[:, 0], x[:, 1]),
        lambda axes, x: axes.scatter(x[:, 0], x[:, 1], c=x[:, 2]),
        lambda axes, x: axes.hist(x.ravel()),
    ],
    ids=["imshow", "plot", "scatter", "hist"],
)
def test_matplotlib_draws_the_same_picture(simulation, draw):
    def picture(x):
        canvas = FigureCanvasAgg(Figure((1, 1)))
        draw(canvas.figure.add_axes((0, 0, 1, 1)), x)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())

    np.testing.assert_array_equal(picture(ga.asarray(HOST)), picture(HOST))


def test_import_loads_nothing_heavy():
    program = "import sys, numpy; before = set(sys.modules); import garray; print(*set(sys.modules) - before)"
    loaded = set(run(program).split())
    loaded = {name for name in loaded if not name.startswith(("_cython_", "cython_runtime"))}  # not files
    loaded -= {"garray_run", "garray_run._compiled", "garray_run._native"}  # for the hot path; none of the accelerator
    loaded -= {name for name in loaded if name.startswith("garray_cc")} - {"garray_cc._processes"}  # for the disk cache
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names <= {"garray", "numpy", "pluggy"}
    assert not loaded & {"importlib.metadata", "numpy.random", "numpy.ma", "numpy.fft", "asyncio", "multiprocessing"}


def test_pillow_takes_an_array(device):
    host = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    for view in (lambda x: x, lambda x: x[::-1, :, 0], lambda x: x[..., 0] > 4):
        np.testing.assert_array_equal(Image.fromarray(view(ga.asarray(host))), view(host))
    np.testing.assert_array_equal(ga.asarray(Image.fromarray(host)).get(), host)


def test_optimizer_sees_small_steps(device):
    for loss in (lambda p: ga.square(p[0] - 3), lambda p: ga.sum(ga.square(p - 3))):
        np.testing.assert_allclose(minimize(loss, [0.0]).x, 3, atol=1e-4)


@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
def test_sparse_matrix_is_an_operand(simulation):
    np.testing.assert_array_equal(ga.arange(2) + csr_array(np.eye(2)), np.arange(2) + np.eye(2))


def test_fit_to_float32_data_leaves_its_starting_point(device):
    x = ga.linspace(0, 1, 1000)
    y = 2.5 * ga.exp(-1.3 * x)
    for model in (lambda p: p[0] * ga.exp(-p[1] * x), lambda p: ga.abs(p[0]) / ga.exp(x * ga.abs(p[1]))):
        found = minimize(lambda p, model=model: float(((model(p) - y) ** 2).mean()), [1.0, 1.0]).x
        np.testing.assert_allclose(found, [2.5, 1.3], atol=1e-3)
