# No other module cimports this: each that did would compile all the code of memory views again.
cimport cython

from garray._run.entries cimport Entry, Storage
from garray._run.stages cimport Run

cdef long long _DEAD, _REFERENCED, _GOAL, _SUPERSEDED, _FIRST_PLACE

@cython.final
cdef class Keys:
    cdef bytearray _raw
    cdef long long[::1] _cells, _views

    @cython.locals(entries=Py_ssize_t, operands=Py_ssize_t, place=Py_ssize_t, slot=Py_ssize_t, slots=Py_ssize_t,
                   entry=Entry, storage=Storage, serial=cython.longlong, cell=cython.longlong,
                   offset=cython.longlong, raw=cython.p_char)
    cpdef key(self, Run run, goal, also_referenced, list referenced)

    @cython.locals(storage=Storage, slot=Py_ssize_t, earlier=Py_ssize_t)
    cdef long long _first_with(self, Run run, Py_ssize_t place, long long offset, Py_ssize_t slots)
