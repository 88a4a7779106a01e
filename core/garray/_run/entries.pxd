cimport cython

from garray._runtime.memory cimport Allocation
from garray_run._native cimport references_to

cdef Py_ssize_t _NO_HOLDERS
cdef int _COMPILED

cdef class Operation:
    cdef public object pattern, size
    cdef public list numbers
    cdef public Py_ssize_t outputs
    cdef public long long serial

@cython.final
@cython.freelist(256)
cdef class Token:
    pass

@cython.final
@cython.freelist(256)
cdef class Storage:
    cdef public object tape, nbytes, token, buffer, doubt, error, initial, known, loan, lasting_loan, span
    cdef public Allocation allocation
    cdef public bint has_contents, was_kept
    cdef public long long run, writes
    cdef public Py_ssize_t number
    cdef object __weakref__

    cpdef bint is_referenced(self)
    cpdef Py_ssize_t _holders(self)
    cpdef bint is_lent(self)
    cpdef take(self, Allocation allocation)
    cpdef release(self)

@cython.locals(storage=Storage)
cpdef Storage new_storage(tape, nbytes)

@cython.final
@cython.freelist(256)
cdef class Entry:
    cdef readonly Operation operation
    cdef readonly tuple storages, offsets, scalars

@cython.locals(entry=Entry)
cpdef Entry new_entry(Operation operation, tuple storages, tuple offsets, tuple scalars)
