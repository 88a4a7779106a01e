"""The native half of the backend, `c/threads.c`, `c/loops.c` and `c/transforms.c`, bound to Python."""

from __future__ import annotations

import contextlib
import ctypes
import os
import struct
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

import garray_cc
from garray_cpu import _mathematics, _meanings
from garray_cpu._addresses import address_of
from garray_cpu._dialect import read

MAX_THREADS = 256
_PYTHON = (
    *("PyEval_SaveThread", "PyEval_RestoreThread"),
    *("PyThread_start_new_thread", "PyThread_allocate_lock", "PyThread_acquire_lock", "PyThread_release_lock"),
    *("PyLong_AsLongLong", "PyBytes_AsString", "PySequence_Size", "PySequence_GetItem", "PyObject_IsInstance"),
    *("PyErr_BadArgument", "Py_IncRef", "Py_DecRef"),
    *("PyErr_CheckSignals", "PyThread_acquire_lock_timed", "PyThread_free_lock", "PyThread_get_thread_ident"),
    "PyErr_Occurred",
)
"""In the order of the struct `py`, in `c/abi.h`."""


class Code(bytes):
    """A loaded kernel, as the bytes of the struct `Code` in `c/threads.c`. It is unloaded when this dies."""

    library: ctypes.CDLL


def source() -> str:
    return read("common.h", "abi.h", "threads.c", "loops.c", "transforms.c")


class Runtime:
    """The loaded library, which is never unloaded, since its threads wait inside it."""

    def __init__(self, library: ctypes.CDLL, threads: int) -> None:
        values = [address_of(getattr(ctypes.pythonapi, name)) for name in _PYTHON]
        values += [id(None), id(np.ndarray), object.__basicsize__]
        values += [min(threads, MAX_THREADS), threading.main_thread().ident or 0]
        struct.pack_into(f"{len(values)}P", (ctypes.c_void_p * len(values)).in_dll(library, "py"), 0, *values)
        self.library = library
        self.functions = _mathematics.table(library, _mathematics.find_libmvec())
        self.launch, self.rest = _builtin(library, "launch"), _builtin(library, "rest")
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=_builtin(library, "dismiss"), after_in_child=_builtin(library, "forget"))

    def meaning(self, op: str, dtype: np.dtype[Any]) -> Callable[..., Any]:
        """An op on NumPy arrays, with the bits that it has in a kernel."""
        if op in _mathematics.FUNCTIONS and dtype.kind == "f":
            return _mathematics.on_arrays(self.functions, op, dtype)
        return _meanings.as_in_c(op, dtype)

    def load(self, binary: bytes) -> Code:
        library = garray_cc.load(binary)
        ctypes.c_void_p.in_dll(library, "functions").value = ctypes.addressof(self.functions)
        work = [ctypes.c_int64.in_dll(library, name).value for name in ("work_at", "work_bytes")]
        run, stop = ctypes.addressof(ctypes.c_char.in_dll(library, "run")), 0
        with contextlib.suppress(ValueError):  # only a kernel with checkpoints has it
            stop = ctypes.addressof(ctypes.c_int.in_dll(library, "garray_stop"))
        code = Code(struct.pack("PPqq", run, stop, *work))
        code.library = library
        return code


def _builtin(library: ctypes.CDLL, name: str) -> Callable[..., None]:
    """A function of the library as one of Python's own, which is called in a tenth of the time that ctypes takes."""
    method = ctypes.addressof(ctypes.c_char.in_dll(library, f"{name}_method"))
    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
    return make(("PyCFunction_NewEx", ctypes.pythonapi))(method, None, None)
