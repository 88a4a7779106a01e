cimport cython

from garray_run._answers cimport answer
from garray_run._native cimport itemsize_of, rank_of, thread_id
from garray_run._callees cimport Callee
from garray_run._ledger cimport Ledger, cost_of
from garray_run._measures cimport elements, form_of
from garray_run._values cimport Kinds, largest

cdef Ledger ledger
cdef Kinds kinds
cdef long long FOREIGN, LARGE
cdef int DRAW, FUSES, NUMPY_ONLY
cdef long long _LONGEST_STAY
cdef object _local

@cython.final
cdef class Thread:
    cdef unsigned long number
    cdef readonly list stack
    cdef readonly dict rests
    cdef readonly object engine, refusal
    cdef public bint is_busy, is_careful, is_main, knows_refusal, was_collecting
    cdef long long operations
    cdef public object steady, stint
    cdef public dict variables

cdef Thread _latest

@cython.locals(thread=Thread)
cpdef Thread current()
cpdef settle(Thread thread)
cpdef unsteady(Thread thread, why)
cpdef interrupt(Thread thread)
cdef _open(Thread thread)
cdef _close(Thread thread)
cpdef between_turns(Thread thread)
cpdef reveal(Thread thread, value, bint writing)

@cython.locals(most=cython.longlong, size=cython.longlong)
cpdef attempt(Thread thread, Callee callee, tuple args, dict options, bint kept)

@cython.locals(size=cython.longlong)
cdef long long _with_options(long long most, dict options, target) except -2

@cython.locals(is_large=bint, nbytes=double, cost=double, where=int)
cdef _offered(Thread thread, Callee callee, tuple args, options, target, long long size, bint kept)

cdef _offload(Thread thread, Callee callee, tuple args, options, target, bint is_large, double cost, bint kept)
cdef bint _is_fold(Thread thread, Callee callee, tuple args) except -1
cdef bint _may_hold_garbage(Thread thread) except -1
cdef double _weight(Callee callee, tuple args) except -1

@cython.locals(widest=int, itemsize=int)
cdef int _itemsize(tuple args) except -1

cdef _observe(device, why, bint matters)
