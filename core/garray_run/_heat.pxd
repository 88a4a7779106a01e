cimport cython

from garray_run._conditions cimport is_unwatched
from garray_run._ledger cimport Ledger

cdef double _NOTICEABLE, _WORTH_BEGINNING, _WORTH_WAITING, _POSTPONED, _ENTERING, _A_CALL, _MANY_ELEMENTS
cdef int _PATIENCE, _ANCESTORS

@cython.final
cdef class Policy:
    cdef public bint is_eager, optimises
    cdef readonly long long entries

cdef Ledger ledger
cdef Policy _policy

@cython.final
cdef class Stretch:
    cdef long long turns
    cdef object unused

    cdef Py_ssize_t done(self) except -1

@cython.final
cdef class Heat:
    cdef readonly object origin, loop, unit
    cdef public Heat parent
    cdef readonly int state
    cdef public bint has_inner_loop
    cdef public double own, own_large, past, large, credit, turn_cost, entry_cost, past_at_entry, times_left
    cdef public long long entries, trial
    cdef double _due, _least
    cdef Stretch _stretch

    cpdef flush(self)

    @cython.locals(heat=Heat)
    cpdef add(self, double cost, double credit, double large)

    @cython.locals(stretch=Stretch)
    cpdef Stretch begin_stretch(self, long long turns)

    @cython.locals(cost=double)
    cpdef end_stretch(self)

    cpdef bint is_promising(self) except -1
    cpdef bint runs_compiled(self, double ahead, iterator) except -1

    @cython.locals(heat=Heat, patience=int, is_due=bint)
    cdef _review(self, double ahead, iterator)

    cpdef after_run(self, double large, double cost)
    cpdef call(self, namespace, tuple inputs)
