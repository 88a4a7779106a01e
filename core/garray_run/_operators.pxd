cimport cython

from garray_run._callees cimport Callee, callee_of
from garray_run._dispatch cimport Thread, attempt, interrupt, reveal, unsteady
from garray_run._ledger cimport Ledger
from garray_run._measures cimport form_of
from garray_run._native cimport size_of
from garray_run._values cimport Kinds, largest, walked_by

cdef Ledger ledger
cdef Kinds kinds
cdef long long FOREIGN, LARGE, _SMALL
cdef int VIEW, ELEMENT, GATHERED, MASKED, OTHER
cdef dict OPERATORS

cpdef before_unpacking(Thread thread, tuple pattern, value)
cdef bint _is_small(a) except -1

@cython.locals(callee=Callee)
cpdef operated(Thread thread, name, tuple args, bint kept)

cpdef bint is_plain_item(container, key) except -1

@cython.locals(form=int)
cpdef indexed(Thread thread, array, key, bint kept)

@cython.locals(form=int)
cpdef assigned(Thread thread, array, key, value)
