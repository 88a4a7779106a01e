cimport cython

from garray_run._dispatch cimport Thread, between_turns, current, interrupt, reveal, settle, unsteady
from garray_run._gates cimport Gate
from garray_run._heat cimport Heat
from garray_run._ledger cimport Ledger
from garray_run._operators cimport before_unpacking
from garray_run._stints cimport Stint
from garray_run._values cimport walked_by

cdef Ledger ledger
cdef long long FOREIGN

@cython.final
cdef class Turns:
    cdef Gate _region
    cdef object _pattern, _iterator, _steady
    cdef list _vectors
    cdef bint _is_foreign, _is_counted
    cdef long long _left, _done, _operations
    cdef double _work, _first_work, _first_gap, _on_cpu, _on_gpu

    @cython.locals(thread=Thread, region=Gate, times=double, left=cython.longlong)
    cpdef _goes_on(self)

    cdef bint _turns_compiled(self, Heat heat, long long left) except -1
    cdef _watch(self, Thread thread, Gate region)
    cdef double _times_as_much_left(self, Gate region) except -1
