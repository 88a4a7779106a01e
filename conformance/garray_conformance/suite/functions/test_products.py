"""Products and einsum. Small whole numbers make every sum exact, so results must equal NumPy's."""

import numpy as np
import pytest

import garray as ga
from garray_conformance.oracle import agree

thorough = pytest.mark.thorough


def whole(*shape, dtype=np.float32):
    rng = np.random.default_rng(shape)
    values = rng.integers(-4, 5, shape)
    return np.asarray(values + 1j * rng.integers(-4, 5, shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def wider(*cases):
    return [pytest.param(*case, marks=thorough) for case in cases]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        *[((3, 4), (4, 5)), ((4,), (4,)), ((4,), (4, 5)), ((3, 4), (4,)), ((2, 3, 4), (4, 5)), ((2, 3, 4), (2, 4, 5))],
        *[((3, 0), (0, 5)), ((0, 4), (4, 5)), ((0,), (0,)), ((0, 3, 4), (4, 2))],
        *wider(((3, 4), (2, 4, 5)), ((2, 1, 3, 4), (5, 4, 2)), ((4,), (2, 4, 5)), ((2, 3, 4), (4,))),
        *wider(((3, 1), (1, 5)), ((1, 4), (4, 1)), ((2, 3, 4), (1, 1, 4, 5)), ((1, 3, 4), (0, 4, 2))),
    ],
)
def test_matmul_and_dot_shapes(left, right):
    agree(lambda xp, a, b: (a @ b, xp.dot(a, b)), whole(*left), whole(*right))


@pytest.mark.parametrize(
    "dtype", [np.int32, np.complex64, *wider([bool], [np.int8], [np.float16], [np.float64], [np.complex128])]
)
def test_matmul_dtypes(dtype):
    agree(lambda xp, a, b: (a @ b, a[0] @ b[:, 0]), whole(3, 4, dtype=dtype), whole(4, 5, dtype=dtype))


def test_matmul_promotes_and_takes_views_and_lists():
    agree(lambda xp, a, b: a @ b, whole(3, 4, dtype=np.int8), whole(4, 5))
    agree(lambda xp, a: (a.T @ a, a[::-1, ::2] @ a[:2], xp.matmul([[1, 2, 3]], a)), whole(3, 4))
    agree(lambda xp, a, b: a[:, :2] @ b, whole(2, 3, 4), whole(4, 5))


@pytest.mark.parametrize("dtype", [np.float32, *wider([np.float64], [np.complex64])])
@pytest.mark.parametrize("n", [33, 301, *wider([3001])])
def test_long_products_by_vectors_among_other_work(n, dtype):
    def program(xp, a, v, w):
        return (a @ (v + 1)) * 2, (w - 1) @ a, a[::-1, 1:] @ v[:-1], xp.stack([a, -a]) @ v, v @ (a.T + 1), a[:1] @ v

    agree(program, whole(130, n, dtype=dtype), whole(n, dtype=dtype), whole(130, dtype=dtype))


def test_matmul_spreads_nan():
    a = whole(3, 4)
    a[1, 2] = np.nan
    agree(lambda xp, a, b: a @ b, a, whole(4, 5))


def test_products_into_out():
    def program(xp, a, b):
        assert xp.matmul(a, b, out=a) is a
        a @= b
        return a, xp.dot(a, b, out=b), xp.outer(a[0], a[1], out=a.copy())

    agree(program, whole(3, 3), whole(3, 3).T.copy())


def test_a_product_of_vectors_is_a_scalar():
    def program(xp, v):
        first = alias = v @ v
        alias += 1
        return first, alias

    agree(program, whole(4))


def test_vector_products_conjugate_the_first():
    def program(xp, a, v):
        return xp.vdot(a, a), xp.vecdot(a, v), xp.vecdot(a, a, axis=0), xp.matvec(a, v), xp.vecmat(v, a.T)

    agree(program, whole(3, 4, dtype=np.complex64), whole(4, dtype=np.complex64))


def test_inner_outer_kron_and_trace():
    def program(xp, a, b):
        return xp.inner(a, b), xp.inner(a, b[0, 0]), xp.outer(a, b), xp.kron(a, b), xp.kron(a[0], b), xp.trace(a, 1)

    agree(program, whole(3, 4), whole(2, 4))


@pytest.mark.parametrize("axes", [1, ([1, 2], [1, 0]), *wider([0], [(-1, 0)], [([], [])])])
def test_tensordot(axes):
    agree(lambda xp, a, b: (xp.tensordot(a, b, axes), xp.tensordot(a, a, 3)), whole(2, 3, 4), whole(4, 3, 5))


def test_cross():
    agree(lambda xp, a, b: (xp.cross(a, b), xp.cross(a.T, b, axisa=0, axisc=0)), whole(4, 3), whole(3))


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk", [(3, 4), (4, 5)]),
        ("bij,bkj->bki", [(2, 3, 4), (2, 5, 4)]),
        ("ij,ij->i", [(3, 4), (3, 4)]),
        ("ii", [(3, 3)]),
        ("...i, ...i", [(3, 4), (1, 4)]),
        ("i,ij,j", [(3,), (3, 4), (4,)]),
        ("ij,jk", [(3, 0), (0, 5)]),
        *wider(("ij,jk,kl,lm->mi", [(2, 3), (3, 4), (4, 5), (5, 2)]), ("iij,jkk->ik", [(2, 2, 3), (3, 4, 4)])),
        *wider(("i,j", [(3,), (4,)]), ("ij,jk", [(3, 1), (4, 5)]), (",i", [(), (3,)]), ("", [()]), ("bA", [(2, 3)])),
        *wider(("a...b,b...->...a", [(2, 3, 4, 5), (5, 4)]), ("ij,k->", [(2, 3), (4,)]), ("ij->j", [(1, 1)])),
        *wider(("nij,nj->ni", [(5, 3, 3), (5, 3)]), ("i,i,i->i", [(3,), (1,), (3,)]), ("i,i", [(1,), (0,)])),
    ],
)
def test_einsum(subscripts, shapes):
    agree(lambda xp, *operands: xp.einsum(subscripts, *operands), *(whole(*shape) for shape in shapes))


def test_einsum_of_one_operand_is_a_view():
    def program(xp, a):
        xp.einsum("ii->i", a)[:] = 9
        return a, xp.einsum(a, [1, 0])

    agree(program, whole(3, 3))


def test_einsum_arguments():
    def program(xp, a, b, out):
        path, _ = xp.einsum_path("ij,jk,kl", a, b, b.T)
        assert xp.einsum(a, [..., 1], b, [1, 2], [..., 2], out=out) is out
        return out, path, xp.einsum("ij,jk,kl", a, b, b.T, optimize=path)

    agree(program, whole(3, 4), whole(4, 5), whole(3, 5))


@thorough
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float16, np.complex64])
def test_einsum_keeps_the_dtype(dtype):
    agree(lambda xp, a: (xp.einsum("ij->", a), xp.einsum("ij,kj", a, a)), whole(3, 4, dtype=dtype))


@pytest.mark.parametrize(
    ("error", "program"),
    [
        (ValueError, lambda xp, a: a @ a),
        (ValueError, lambda xp, a: xp.matmul(a, 2)),
        (ValueError, lambda xp, a: a @ a[0, :1]),
        (ValueError, lambda xp, a: xp.matmul(a, a.T, out=a)),
        (TypeError, lambda xp, a: xp.matmul(a, a.T, out=xp.zeros((3, 3), np.int32))),
        (ValueError, lambda xp, a: xp.dot(a, a)),
        (ValueError, lambda xp, a: xp.vdot(a, a[0])),
        (ValueError, lambda xp, a: xp.vecdot(a, a[:, :1])),
        (ValueError, lambda xp, a: xp.tensordot(a, a.T)),
        (ValueError, lambda xp, a: xp.cross(a, a)),
        (ValueError, lambda xp, a: xp.einsum("ii", a)),
        (ValueError, lambda xp, a: xp.einsum("ij,jk", a, a)),
        (ValueError, lambda xp, a: xp.einsum("ij,jk", a)),
        (ValueError, lambda xp, a: xp.einsum("ij->k", a)),
        (ValueError, lambda xp, a: xp.einsum("ij->ii", a)),
        (ValueError, lambda xp, a: xp.einsum("i", a)),
        (ValueError, lambda xp, a: xp.einsum("i.j", a)),
        (ValueError, lambda xp, a: xp.einsum("i...->i", a)),
        (TypeError, lambda xp, a: xp.einsum("ij,ij", a, a, dtype=np.int32)),
    ],
)
def test_errors(error, program):
    for xp in (np, ga):
        with pytest.raises(error):
            program(xp, xp.asarray(whole(3, 4)))
