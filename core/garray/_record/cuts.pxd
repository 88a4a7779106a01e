cimport cython

from garray._run.backlog cimport Backlog
from garray._run.entries cimport Entry, Operation
from garray._runtime.memory cimport Memory

@cython.final
cdef class Cuts:
    cdef readonly Py_ssize_t bound
    cdef Backlog _backlog
    cdef Memory _memory
    cdef set _sites, _passed
    cdef bint _is_drifting
    cdef object _allocated_at_last_look

    cpdef restart(self, Py_ssize_t bound=*)

    @cython.locals(entries=list)
    cpdef due(self)

@cython.locals(entry=Entry, one=Operation, operations=set)
cdef bint _sizes_drift(list entries) except -1
