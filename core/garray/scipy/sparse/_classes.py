"""The formats, which differ in the order of their entries and in the arrays that they show."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import garray as ga
from garray.scipy._arguments import array
from garray.scipy.sparse._base import MAJOR
from garray.scipy.sparse._operations import Sparse, is_sparse

__all__ = [
    *("csr_array", "csc_array", "coo_array", "dia_array", "csr_matrix", "csc_matrix", "coo_matrix", "dia_matrix"),
    *(
        "sparray",
        "spmatrix",
        "issparse",
        "isspmatrix",
        "isspmatrix_csr",
        "isspmatrix_csc",
        "isspmatrix_coo",
        "isspmatrix_dia",
    ),
]

Array = ga.garray


def _read_only(x: Array) -> Array:
    return ga.broadcast_to(x, x.shape)


class _Listed(Sparse):
    @property
    def data(self) -> Array:
        """The stored values, which may be written."""
        return self._entries.shared.expose()

    @data.setter
    def data(self, values: Any) -> None:
        with self.device:
            data = array(values)
        if data.shape != (self.nnz,):
            raise ValueError(f"data must have the shape {(self.nnz,)}, not {data.shape}")
        if data is not self._entries.data:
            self._become(self._entries.with_data(data))
            self._entries.shared.expose()


class _Compressed(_Listed):
    def _shown(self, name: str, make: Callable[[], Array]) -> Array:
        shared = self._entries.shared
        if name not in shared.shown:
            with self.device:
                shared.shown[name] = make()
            shared.mirrors.append((name, shared.shown[name]))
        return _read_only(shared.shown[name])

    @property
    def indices(self) -> Array:
        return self._shown("indices", self._entries.coords[1 - MAJOR[self.format]].copy)[: self.nnz]

    @property
    def indptr(self) -> Array:
        return self._shown("indptr", lambda: self._entries.pointers(MAJOR[self.format]))


class _Diagonals(Sparse):
    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("data", "offsets"):
            self._on_host("__setattr__", (name, value), {})
        else:
            super().__setattr__(name, value)


class _Coordinates(_Listed):
    @property
    def coords(self) -> tuple[Array, Array]:
        return self.row, self.col

    @property
    def row(self) -> Array:
        return _read_only(self._entries.coords[0])

    @property
    def col(self) -> Array:
        return _read_only(self._entries.coords[1])


class sparray(Sparse):
    """The base of the `_array` classes."""


class spmatrix(Sparse):
    """The base of the `_matrix` classes."""


class csr_array(_Compressed, sparray, format="csr"):
    """A sparse array with its entries in order of rows."""


class csc_array(_Compressed, sparray, format="csc"):
    """A sparse array with its entries in order of columns."""


class coo_array(_Coordinates, sparray, format="coo"):
    """A sparse array with its entries in any order, and perhaps repeated."""


class dia_array(_Diagonals, sparray, format="dia"):
    """A sparse array of whole diagonals, as `diags_array` and `eye_array` give."""


class csr_matrix(_Compressed, spmatrix, format="csr", matrix=True):
    """A `csr_array` whose `*` is the product of matrices."""


class csc_matrix(_Compressed, spmatrix, format="csc", matrix=True):
    """A `csc_array` whose `*` is the product of matrices."""


class coo_matrix(_Coordinates, spmatrix, format="coo", matrix=True):
    """A `coo_array` whose `*` is the product of matrices."""


class dia_matrix(_Diagonals, spmatrix, format="dia", matrix=True):
    """A `dia_array` whose `*` is the product of matrices."""


def issparse(x: Any) -> bool:
    """Whether this is a sparse array or matrix, ours or SciPy's."""
    return is_sparse(x)


def isspmatrix(x: Any) -> bool:
    """Whether this is of a `_matrix` class, ours or SciPy's."""
    return isinstance(x, spmatrix)


def isspmatrix_csr(x: Any) -> bool:
    return isspmatrix(x) and x.format == "csr"


def isspmatrix_csc(x: Any) -> bool:
    return isspmatrix(x) and x.format == "csc"


def isspmatrix_coo(x: Any) -> bool:
    return isspmatrix(x) and x.format == "coo"


def isspmatrix_dia(x: Any) -> bool:
    return isspmatrix(x) and x.format == "dia"
