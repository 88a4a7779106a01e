cdef bint _HAS_CONTEXTS
cdef object _warnings
cdef tuple _TOOLS

cpdef bint is_traced() except -1
cpdef filters()
cpdef recorder()
