"""Linear algebra, as in `numpy.linalg` and the Array API's extension.

A function that can raise `LinAlgError` waits for the device, so that it raises on its own line.
"""

from numpy.linalg import LinAlgError

from garray.linalg._factors import cholesky, eig, eigh, eigvals, eigvalsh, qr, svd, svdvals
from garray.linalg._norms import cond, matrix_norm, matrix_rank, norm, vector_norm
from garray.linalg._products import (
    cross,
    diagonal,
    matmul,
    matrix_power,
    matrix_transpose,
    multi_dot,
    outer,
    tensordot,
    trace,
    vecdot,
)
from garray.linalg._solving import det, inv, lstsq, pinv, slogdet, solve, tensorinv, tensorsolve

__all__ = [
    "LinAlgError",
    "cholesky", "qr", "svd", "svdvals", "eig", "eigvals", "eigh", "eigvalsh",
    "norm", "vector_norm", "matrix_norm", "cond", "matrix_rank",
    "solve", "inv", "pinv", "lstsq", "det", "slogdet", "tensorsolve", "tensorinv",
    "matmul", "multi_dot", "matrix_power", "outer", "cross", "tensordot", "vecdot",
    "diagonal", "trace", "matrix_transpose",
]  # fmt: skip
