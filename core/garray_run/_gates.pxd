cimport cython

from garray_run._heat cimport Heat
from garray_run._ledger cimport Ledger
from garray_run._native cimport size_of
from garray_run._values cimport Kinds

cdef Ledger ledger
cdef Kinds kinds
cdef long long LARGE, _TRIAL, _LONGEST_TRIAL, _ELEMENTS_A_STEP, _LONGEST_REST, _CALLEES, _REMEMBERED
cdef double _CREDIT_A_STEP

cdef class Gate:
    cdef readonly Heat heat
    cdef public bint has_been_cold
    cdef bint _was_hooked
    cdef public object loop, turn
    cdef long long steps, unwatched, wariness, _entries, _rest, _patience, _offloads_at_review, _sampled
    cdef double gap, _work_at_review, _promise_at_review
    cdef public int operators

    @cython.locals(heat=Heat)
    cpdef bint admits(self, tuple arguments) except -1

    @cython.locals(heat=Heat)
    cpdef bint calls_hooked(self, tuple arguments) except -1

    @cython.locals(pays=bint)
    cdef bint _stays(self) except -1

    cdef bint goes_round(self, long long length, long long left) except -1
    cdef note_length(self, long long length)
