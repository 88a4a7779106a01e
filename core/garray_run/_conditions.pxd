cimport cython

cdef bint _HAS_CONTEXTS
cdef object _warnings
cdef tuple _TOOLS

cpdef bint is_traced() except -1
cdef _filters()
cdef _recorder()

@cython.final
cdef class _Watch:
    cdef object errors, filters
    cdef tuple state

cdef _Watch _watch
cpdef bint is_unwatched() except -1
