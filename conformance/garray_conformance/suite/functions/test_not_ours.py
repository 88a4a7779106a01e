"""What is not ours goes to NumPy, and no digit is lost in silence. Each program must give what it gives in NumPy."""

import datetime
import io
import math
import numbers
import statistics
import warnings
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose as close, assert_array_equal as same

import garray as ga
from garray_conformance.oracle import agree, require

pytestmark = pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")

MASKED = np.ma.masked_array([1, 2, 3], [False, True, False])
TIME = 1_700_000_000


def fields_of_a_record_array(xp):
    grid = xp.zeros(4, [("u", "f8"), ("v", "f8")])
    u = grid["u"]
    u += xp.arange(4)
    return grid


def table_of_labels_and_sums(xp):
    text = io.StringIO()
    xp.savetxt(text, [("a", xp.arange(3).sum())], fmt="%s")
    return text.getvalue()


ON_THE_HOST = {
    "where chooses labels": lambda xp: xp.where(xp.arange(3) > 0, "up", "flat"),
    "select chooses labels": lambda xp: xp.select([xp.arange(2) > 0], ["a"], "b"),
    "labels by index": lambda xp: xp.take(["a", "b"], xp.arange(2)[::-1]),
    "labels as a key": lambda xp: xp.lexsort((xp.arange(2), ["b", "a"])),
    "labels from a function": lambda xp: xp.vectorize(lambda i: "ab"[i])(xp.arange(2)),
    "labels from an iterator": lambda xp: xp.fromiter(iter("ab"), "U1"),
    "labels joined": lambda xp: xp.r_[xp.array(["a"]), ["b"]],
    "table of labels and sums": table_of_labels_and_sums,
    "fields of a record array": fields_of_a_record_array,
    "columns with names": lambda xp: xp.genfromtxt(io.StringIO("a,b\n0.1,2"), delimiter=",", names=True),
    "big-endian cast": lambda xp: xp.arange(3).astype(">i2"),
    "big-endian bytes": lambda xp: xp.arange(3).astype(">i2").tobytes(),
    "big-endian buffer": lambda xp: xp.frombuffer(b"\0\1", ">i2"),
    "cast to text": lambda xp: xp.arange(3).astype(str),
    "view as text": lambda xp: xp.arange(2).view("S8"),
    "objects": lambda xp: xp.full(2, None),
    "fractions": lambda xp: xp.sum([Fraction(1, 3), Fraction(1, 2)]),
    "quantile at a fraction": lambda xp: xp.quantile([1, 2], Fraction(1, 3)),
    "polynomial of fractions": lambda xp: xp.poly1d([Fraction(1, 3), 1]).deriv(),
    "huge integers": lambda xp: xp.prod([2**70, 3]),
    "long double": lambda xp: xp.arange(2).astype(xp.longdouble) if xp.dtype("g").itemsize > 8 else None,
    "dates": lambda xp: xp.datetime64("2020-01-01") + xp.arange(3) * xp.timedelta64(1, "D"),
    "range of dates": lambda xp: xp.arange("2020-01", "2020-03", dtype="datetime64[M]"),
    "masked operand": lambda xp: xp.arange(3) * MASKED,
    "masked with one bound": lambda xp: (
        xp.clip(MASKED, min=2),
        xp.clip(MASKED, None, 2),
        xp.clip(MASKED, a_min=0, a_max=2),
    ),
    "masked by keyword": lambda xp: xp.sum(a=MASKED, keepdims=True),
    "range of objects": lambda xp: xp.arange(3, dtype=object),
    "masked mean": lambda xp: xp.mean(MASKED),
    "masked in a list": lambda xp: xp.concatenate([xp.arange(2), MASKED]),
    "masked kept": lambda xp: xp.asanyarray(MASKED),
    "masked in a ufunc's method": lambda xp: xp.add.outer(xp.arange(2), MASKED),
    "masked in a method": lambda xp: xp.arange(3).clip(MASKED),
    "matrix": lambda xp: xp.multiply(xp.matrix([[1, 2]]), xp.arange(2)),
    "product with a matrix": lambda xp: xp.arange(2) * xp.matrix([[1], [2]]),
    "times a fraction": lambda xp: (xp.arange(2) * Fraction(1, 2), xp.arange(2) < Fraction(1, 2)),
    "times a duration": lambda xp: (datetime.timedelta(1) * xp.arange(3).sum(), xp.arange(2) * datetime.timedelta(1)),
    "a function that we lack": lambda xp: xp.busday_offset("2020-01-01", xp.arange(3)),
    "an argument that we lack": lambda xp: xp.add(xp.arange(2), 1, signature="dd->d"),
    "a flag that we lack": lambda xp: list(xp.nditer(xp.arange(4), ["external_loop"])),
    "a mode that we lack": lambda xp: xp.linalg.qr(xp.eye(2, dtype=xp.float32), "raw"),
    "like a NumPy array": lambda xp: xp.ones(2, like=np.ones(1)),
}


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("case", ON_THE_HOST)
def test_result_is_numpys_own(case):
    actual, expected = ON_THE_HOST[case](ga), ON_THE_HOST[case](np)
    assert (type(actual), repr(actual)) == (type(expected), repr(expected))


WRITES = {
    "ufunc by keyword": lambda xp, x, out: xp.add(x, 4, out=out),
    "ufunc by place": lambda xp, x, out: xp.add(x, 4, out),
    "ufunc with a mask": lambda xp, x, out: xp.negative(x, out=(out,), where=x > 0),
    "one of two outputs": lambda xp, x, out: xp.divmod(x, 2, out=(None, out))[1],
    "function by keyword": lambda xp, x, out: xp.cumsum(x, out=out),
    "function by place": lambda xp, x, out: xp.take(x, [2, 1, 0], 0, out),
    "method": lambda xp, x, out: x[None].sum(0, None, out),
    "ufunc's method": lambda xp, x, out: xp.add.accumulate(x, out=out),
    "product": lambda xp, x, out: xp.matmul(xp.eye(3, dtype=int), x, out),
    "einsum": lambda xp, x, out: xp.einsum("i,i->i", x, x, out=out),
    "at": lambda xp, x, out: xp.add.at(out, x // 2, 1),
    "copyto": lambda xp, x, out: xp.copyto(dst=out, src=x),
    "putmask": lambda xp, x, out: xp.putmask(out, x > 0, 7),
}


@pytest.mark.parametrize("case", WRITES)
def test_numpy_array_is_written_into(case):
    ours, numpys = np.full(3, -1), np.full(3, -1)
    actual, expected = WRITES[case](ga, ga.arange(3), ours), WRITES[case](np, np.arange(3), numpys)
    same(ours, numpys)
    assert (actual is ours) == (expected is numpys)


def test_numpy_array_is_changed_in_place():
    host = np.array([np.nan, 1])
    ga.nan_to_num(host, copy=False)
    for cell in ga.nditer(host, op_flags=["readwrite"]):
        cell += 1
    assert host.tolist() == [1, 2]


def test_garray_takes_what_numpy_writes():
    x = ga.arange(3)
    assert ga.add(x, 1, out=x, signature="ll->l") is x
    ga.copyto(x[::2], np.array([7, 8], object), "unsafe")
    ga.add.at(x, MASKED[:1], 10)
    assert x.tolist() == [7, 12, 8]


@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_write_to_a_copy_that_numpy_was_lent_raises():
    x = ga.arange(2)
    for view in (lambda: x.view("S8"), lambda: ga.asmatrix(x[:1]), lambda: x.view(type=np.recarray)):
        with pytest.raises(ValueError, match="read-only"):
            view()[0] = 7


def test_view_of_an_array_that_is_gone_can_be_written():
    table, grid = ga.arange(2).view([("u", "i4"), ("v", "i4")]), ga.arange(4).reshape(2, 2).view(np.recarray)
    table["v"] = 7
    grid += 1
    assert (table.tolist(), grid.tolist()) == ([(0, 7), (1, 7)], [[1, 2], [3, 4]])


def test_trip_is_counted_and_warned_of_only_if_a_garray_is_copied():
    before = ga.stats().host_fallbacks
    with warnings.catch_warnings(action="error"):
        ga.unique(["a", "b"])
    assert ga.stats().host_fallbacks == before
    ga.where(ga.arange(2) > 0, "a", "b")
    assert ga.stats().host_fallbacks == before + 1


def coefficients_set_by_power(xp):
    p = xp.poly1d([1, 2])
    p[3], p[0] = 5, 7
    return p.coeffs


def archive_has_attributes(xp):
    file = io.BytesIO()
    xp.savez(file, a=xp.arange(2))
    file.seek(0)
    with xp.load(file) as archive:
        return archive.f.a


def bytes_swapped_in_place(xp):
    x = xp.arange(6, dtype=xp.int16).reshape(2, 3)
    x[:, ::2].byteswap(True)
    return x


def resized_in_place(xp):
    grown, cut, same_size = xp.ones(3, int).cumsum(), cube(xp, 2, 3).copy("F"), xp.arange(4)
    grown.resize(2, 3, refcheck=False)
    cut.resize((2, 2), refcheck=False)
    view = same_size[:2]
    same_size.resize((2, 2))
    view += 5
    return grown, cut, same_size


def sorted_descending(xp):
    x = xp.array([1, 3, 2])
    if xp is np:
        return np.sort(x)[::-1], np.argsort(-x)
    order = x.argsort(descending=True)
    x.sort(descending=True)
    return x, order


def cube(xp, *shape):
    return xp.arange(math.prod(shape)).reshape(shape)


ON_THE_DEVICE = {
    "einsum sums away an ellipsis": lambda xp: xp.einsum(
        "...a,...b->ab", cube(xp, 2, 3, 4), cube(xp, 2, 3, 2), optimize=True
    ),
    "order may be none": lambda xp: (xp.eye(2, order=None), xp.copy(xp.eye(2), order=None), xp.eye(2).copy(None)),
    "archive has attributes": archive_has_attributes,
    "like": lambda xp: (xp.ones(2, like=xp.ones(1)), xp.fromfunction(lambda i: i, (2,), like=None)),
    "matmul along axes": lambda xp: xp.matmul(cube(xp, 2, 3, 4), cube(xp, 3, 5, 4), axes=[(0, 1), (0, 1), (2, 0)]),
    "matmul of a vector along axes": lambda xp: xp.matmul(cube(xp, 3, 2, 4), cube(xp, 3), axes=[(1, 0), 0, 0]),
    "matvec along axes": lambda xp: xp.matvec(cube(xp, 2, 3, 4), cube(xp, 3, 4), axes=[(0, 1), 0, 0]),
    "vecmat along axes": lambda xp: xp.vecmat(cube(xp, 2, 4), cube(xp, 2, 3, 4), axes=[0, (0, 1), 1]),
    "vecdot along axes": lambda xp: xp.vecdot(cube(xp, 2, 3), cube(xp, 3, 2), axes=[0, 1]),
    "vecdot keeps its axis": lambda xp: xp.vecdot(cube(xp, 2, 3), cube(xp, 2, 3), axis=0, keepdims=True),
    "broadcast": lambda xp: [
        xp.broadcast(xp.ones((2, 1)), [1, 2]).shape,
        *(a for a, _ in xp.broadcast(cube(xp, 2), 1)),
    ],
    "byteswap": lambda xp: (xp.arange(3, dtype="i4").byteswap(), xp.array([1 + 2j], "c8").byteswap().tobytes()),
    "bytes swapped in place": bytes_swapped_in_place,
    "resized in place": resized_in_place,
    "sorted descending": sorted_descending,
    "coefficients set by power": coefficients_set_by_power,
    "polynomials divided": lambda xp: [p.coeffs for p in xp.poly1d([1, 3, 3]) / xp.poly1d([1, 1])],
    "polydiv": lambda xp: xp.polydiv(xp.array([2, 1, 4]), [1, 1]),
    "irfft of float16": lambda xp: (xp.fft.irfft(xp.ones(3, "f2")), xp.fft.hfft(xp.ones(3, "f2"))),
    "percentile at whole positions": lambda xp: xp.percentile(xp.arange(101), xp.arange(101), method="lower"),
    "gradient of times": lambda xp: xp.gradient(xp.array([TIME + 1, TIME + 3, TIME + 9])),
}
NEED_DOUBLES = {
    "quantile at written positions": lambda xp: xp.quantile(xp.arange(101), xp.array([0.7, 0.9]), method="lower"),
    "nanquantile at whole positions": lambda xp: xp.nanpercentile(xp.arange(101.0), list(range(101)), method="higher"),
    "float between integer times": lambda xp: xp.interp(TIME + 7.5, xp.array([TIME, TIME + 60]), xp.array([0, 1])),
    "integer between float times": lambda xp: xp.interp(xp.array([TIME + 8]), [TIME + 0.5, TIME + 60.5], [0, 1]),
    "float between float times": lambda xp: xp.interp([TIME + 8.0], [TIME + 0.5, TIME + 60.5], [0, 1]),
    "integers among floats": lambda xp: xp.isin(xp.array([2**24, 2**24 + 1]), [2**24 + 1, 0.5]),
    "float among integers": lambda xp: xp.isin(2.0**24 + 1, xp.array([2**24, 2**24 + 2])),
    "integers less floats": lambda xp: xp.setdiff1d(xp.array([2**24, 2**24 + 1]), [2.0**24 + 1]),
    "integer placed among floats": lambda xp: xp.searchsorted([TIME + 0.0, TIME + 60.0], xp.array([TIME + 30])),
    "integers equal floats": lambda xp: (
        xp.array([TIME + 1]) == [TIME + 1.0],
        xp.array_equal([TIME + 1.0], [TIME + 1]),
    ),
}


@pytest.mark.parametrize("case", ON_THE_DEVICE | NEED_DOUBLES)
def test_result_is_numpys_on_the_device(case):
    require(np.float16, np.complex64, *[np.float64] * (case in NEED_DOUBLES))
    # A float as long as a timestamp is float64 at either precision, and so is what is interpolated from it.
    agree((ON_THE_DEVICE | NEED_DOUBLES)[case], double=" between " in case and case in NEED_DOUBLES)


def test_nan_among_bins_on_the_device_counts_as_the_greatest():
    """NumPy's `digitize` refuses such bins from 2.6 on, so the oracle is the search by which it is defined."""
    x, rising = np.float32([0, 1.5, 3, np.nan]), np.float32([1, 2, np.nan])
    places = np.searchsorted(rising, x, "right")
    same(ga.digitize(ga.asarray(x), ga.asarray(rising)).get(), places, strict=True)
    same(ga.digitize(ga.asarray(x), ga.asarray(rising[::-1])).get(), len(rising) - places, strict=True)


def test_nan_among_bins_on_the_host_is_taken_or_refused_as_by_numpy():
    def program(xp):
        return xp.digitize(xp.array([0, 1, 3]), [np.nan, 2, 1])

    try:
        program(np)
    except ValueError:
        with pytest.raises(ValueError, match="monotonic"):
            program(ga)
    else:
        agree(program)


def test_function_of_python_numbers_gives_float64_all_its_digits():
    require(np.float64)
    same((ga.ones(2, ga.float64) * ga.sqrt(2)).get(), np.ones(2) * np.sqrt(2))


def test_fit_through_python_floats_keeps_their_digits():
    require(np.float64)
    close(ga.polyfit([TIME + 0.0, TIME + 60.0, TIME + 120.0], [1, 2, 3], 1).get()[0], 1 / 60, rtol=1e-6)


@pytest.mark.parametrize("ends", [(-3e38, 3e38), (-1, 2**24 + 2), (0.1, 0.7)])
def test_quantiles_never_decrease(ends):
    q = np.sort(np.r_[np.linspace(0, 1, 11), 0.5 + np.arange(-20, 20) * 3e-8])
    found = ga.quantile(ga.asarray(ends, np.float32), q.tolist()).get()
    assert (found[1:] >= found[:-1]).all()
    same(found[[0, -1]], np.float32(ends))


def test_scalars_are_numbers_as_numpys_are():
    kinds = (numbers.Integral, numbers.Real, numbers.Complex)
    for dtype in (bool, np.uint8, np.int64, np.float32, np.complex64):
        for take in (lambda x: x[1], lambda x: x, lambda x: x[1, ...]):
            ours, numpys = (take(xp.ones(2, dtype)) for xp in (ga, np))
            assert [isinstance(ours, kind) for kind in kinds] == [isinstance(numpys, kind) for kind in kinds]
    assert Fraction(ga.array([3])[0]) == 3
    assert math.floor(ga.array([2**53 + 1])[0]) == 2**53 + 1


def test_statistics_takes_scalars():
    for function in (statistics.mean, statistics.variance, statistics.stdev, statistics.median):
        assert float(function(ga.arange(5.0) / 2)) == function([0, 0.5, 1, 1.5, 2])


OF_NUMBERS = {
    "beyond float32": lambda xp: xp.sqrt(6.674e-11 * 1.989e30 * 5.97e24),
    "round": lambda xp: xp.round(xp.sqrt(2), decimals=12),
    "round as a method": lambda xp: xp.sqrt(2).round(12),
    "Python's round": lambda xp: round(xp.sqrt(2), 12),
    "clip": lambda xp: xp.clip(0.1, 0, xp.pi),
    "where": lambda xp: xp.where(xp.exp(1) > 2, 0.1, xp.log(2)),
    "sinc": lambda xp: xp.sinc(0.3),
    "angle": lambda xp: xp.angle(1 + 2j, deg=True),
    "real part": lambda xp: xp.exp(1j).real,
    "two results": lambda xp: xp.modf(123456789.1)[0],
    "mean of a list": lambda xp: xp.mean([0.1, xp.sqrt(2)]),
    "norm of a list": lambda xp: xp.linalg.norm((1e30, 1e30)),
    "polynomial": lambda xp: xp.polyval([0.1, 0.2], 0.3),
    "interpolation": lambda xp: xp.interp(0.1, [0, 0.3], [0, 1]),
}


@pytest.mark.parametrize("case", OF_NUMBERS)
def test_function_of_python_numbers_keeps_numpys_digits_and_promotes_as_one(case):
    before = ga.stats()
    number = OF_NUMBERS[case](ga)
    assert (type(number), float(number)) == (ga.garray, float(OF_NUMBERS[case](np)))
    assert (ga.stats().launches, ga.stats().bytes_uploaded) == (before.launches, before.bytes_uploaded)
    assert (ga.ones(2) * number).dtype == ga.ones(2).dtype
