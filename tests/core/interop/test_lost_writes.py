"""Where NumPy shares memory and garray cannot, a write arrives or raises."""

import array
import operator
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal as same
from scipy import ndimage
from sklearn import preprocessing
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import garray as ga
import gnumpy

ROWS = np.arange(400, dtype=np.float32).reshape(100, 4)


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T, lambda x: x[::2, 1], lambda x: ga.array([1.0, 2.0])])
def test_implicit_copy_is_read_only_for_good(device, view):
    x = view(ga.asarray(ROWS))
    for host in (np.asarray(x), np.asanyarray(x, x.dtype), np.asarray(x.flat)):
        with pytest.raises(ValueError, match="read-only"):
            host[...] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            host.setflags(write=True)


def test_copy_that_numpy_would_make_too_is_writable(device):
    x = ga.asarray(ROWS)
    for host in (x.get(), ga.asnumpy(x), np.array(x), np.asarray(x, np.float64), np.asarray(x[0, 0])):
        host[...] = -1
    same(x.get(), ROWS)


@pytest.mark.filterwarnings("ignore::garray.ImplicitConversionWarning")
def test_implicit_copy_of_gnumpys_array_is_read_only():
    x = gnumpy.zeros(3)
    assert [host.flags.writeable for host in (np.asarray(x), np.array(x), x.as_numpy_array())] == [False, True, True]


def test_library_cannot_lose_its_output(device):
    with pytest.raises((TypeError, ValueError)):
        ROWS.dot(ROWS.T, out=ga.zeros((100, 100)))
    with pytest.raises(ValueError, match="read-only"):
        np.ma.masked_array(ga.zeros(4)).fill(1)


FILTERS = {
    "sobel": lambda x, out: ndimage.sobel(x, output=out),
    "gaussian_filter": lambda x, out: ndimage.gaussian_filter(x, 1, output=out),
    "filter of its own input": lambda x, out: ndimage.uniform_filter(out, 3, output=out),
    "zoom by one": lambda x, out: ndimage.zoom(x, 1, out),
    "shift": lambda x, out: ndimage.shift(x, 0.5, out),
}


@pytest.mark.parametrize("case", FILTERS)
def test_ndimage_writes_its_output(apart_or_not, case):
    out, expected = ga.asarray(ROWS[::-1]), ROWS[::-1].copy()
    FILTERS[case](ga.asarray(ROWS), out)
    FILTERS[case](ROWS, expected)
    same(out.get(), expected)


def test_library_that_copies_what_may_be_shared_still_works(simulation):
    x = ga.asarray(ROWS)
    same(*(KMeans(2, random_state=0).fit(data).labels_ for data in (x, ROWS)))
    same(*(np.random.default_rng(0).permutation(data[:, 0]) for data in (x, ROWS)))
    same(x.get(), ROWS)


def test_pandas_owns_its_columns(simulation):
    x = ga.arange(3.0)
    for column in (pd.Series(x), pd.Series(data=x), pd.DataFrame(x[:, None]), pd.DataFrame({"a": x})):
        column.iloc[0] = 7
        same(column.to_numpy().ravel(), [7, 1, 2])
    same(x.get(), [0, 1, 2])


@pytest.mark.parametrize("make", [bytearray, lambda data: array.array("B", data), lambda data: np.array([*data], "B")])
def test_buffer_that_can_change_is_shared(device, make):
    raw = make(bytes(3))
    writer, reader = ga.frombuffer(raw, np.uint8), ga.frombuffer(memoryview(raw).toreadonly(), np.uint8)
    writer[0], raw[1] = 1, 2
    assert list(raw) == writer.tolist() == reader.tolist() == [1, 2, 0]


def test_bytes_give_a_read_only_garray(device):
    x = ga.frombuffer(ROWS.tobytes(), np.float32, 2, 4)
    assert (x.device, x.tolist()) == (device, [1, 2])
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 0


@pytest.mark.parametrize("mode", ["r", "c", "r+"])
def test_mapped_file_is_not_read_and_shows_later_writes(device, tmp_path, mode):
    writer = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (2**20,))
    uploaded = ga.stats().bytes_uploaded
    tracemalloc.start()
    mapped = ga.load(tmp_path / "x.npy", mmap_mode=mode)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (ga.stats().bytes_uploaded, mapped.flags.writeable) == (uploaded, mode != "r")
    assert peak < mapped.nbytes / 4
    writer[0] = 7
    assert ga.sum(mapped[:2]) == 7


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("source", [np.random.RandomState, np.random.default_rng])
def test_numpys_shuffle_duplicates_no_rows(device, source):
    x = ga.asarray(ROWS)
    with pytest.raises(TypeError, match=r"garray\.random\.shuffle"):
        source(0).shuffle(x)
    same(x.get(), ROWS)
    line, expected = x[:9, 0], ROWS[:9, 0].copy()
    source(0).shuffle(line)
    source(0).shuffle(expected)
    same(line.get(), expected)


def test_program_can_still_assign_rows(device):
    x, expected = ga.asarray(ROWS), ROWS.copy()
    for y in (x, expected):
        y[0], y[1] = y[1], y[0]
        operator.setitem(y, 2, y[3])
        y.__setitem__(4, y[5])
    same(x.get(), expected)


IN_PLACE = {
    **{
        name: lambda x, copy, name=name: getattr(preprocessing, name)(x, copy=copy)
        for name in ("normalize", "binarize", "scale", "minmax_scale", "maxabs_scale", "robust_scale")
    },
    **{
        name: lambda x, copy, name=name: getattr(preprocessing, name)(copy=copy).fit_transform(x)
        for name in ("StandardScaler", "MinMaxScaler", "RobustScaler", "Normalizer", "Binarizer", "PowerTransformer")
    },
    "quantile_transform": lambda x, copy: preprocessing.quantile_transform(x, n_quantiles=9, copy=copy),
    "argument of transform": lambda x, copy: preprocessing.StandardScaler().fit(x).transform(x, copy=copy),
    "inverse_transform": lambda x, copy: preprocessing.MaxAbsScaler(copy=copy).fit(x).inverse_transform(x),
    "imputer": lambda x, copy: SimpleImputer(missing_values=5, copy=copy).fit_transform(x),
    "pipeline": lambda x, copy: make_pipeline(preprocessing.StandardScaler(copy=copy), PCA(2)).fit_transform(x),
}


@pytest.mark.filterwarnings("ignore:Numerical issues")
@pytest.mark.parametrize("copy", [False, True])
@pytest.mark.parametrize("case", IN_PLACE)
def test_scikit_learn_writes_in_place_just_when_asked(apart_or_not, case, copy):
    x, expected = ga.asarray(ROWS), ROWS.copy()
    earlier = x + 1
    same(IN_PLACE[case](x[1:], copy), IN_PLACE[case](expected[1:], copy))
    same(x.get(), expected)
    same(earlier.get(), ROWS + 1)


def test_result_of_scikit_learn_is_the_same_memory_until_it_dies(apart_or_not):
    def program(x):
        result = preprocessing.binarize(x, threshold=7, copy=False)
        yield float(x[2, 1, ...]), x.sum().item(), x.item(9)
        x[0] += 2
        result[1] = 5
        yield result.tolist(), (x * 2).tolist()
        again = preprocessing.binarize(x[:1], threshold=9, copy=False)
        result[2] = 3
        del result, again
        x += 1
        yield x.tolist()

    x = ga.asarray(ROWS)
    assert list(program(x)) == list(program(ROWS.copy()))
    before = ga.stats()
    y = x * 2 + 1
    assert (ga.stats().launches, ga.stats().bytes_uploaded) == (before.launches, before.bytes_uploaded)
    same(y.get(), x.get() * 2 + 1)


def test_kernel_sees_what_scikit_learn_wrote(apart_or_not):
    @ga.kernel
    def double(i, x):
        x[i] *= 2

    x = ga.asarray([0.0, 5.0, -1.0])
    preprocessing.binarize(x[None], copy=False)
    double(x, over=3)
    assert x.tolist() == [0, 2, 0]


def test_estimator_that_may_overwrite_its_data_leaves_it_by_default(simulation):
    x = ga.asarray(ROWS)
    for estimator in (PCA(2), LinearRegression()):
        estimator.fit(x, x[:, 0])
    same(x.get(), ROWS)
