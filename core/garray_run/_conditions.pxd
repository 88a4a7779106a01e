cpdef bint is_traced() except -1
cpdef filters()
cpdef recorder()
