# No other module cimports this: each that did would compile all the code of memory views again.
cimport cython

cdef class Formula:
    cdef long long[::1] _code, _given, _cells, _varying
    cdef list _results, _free

    cpdef list apply(self, list numbers)

    @cython.locals(k=Py_ssize_t, place=Py_ssize_t, op=cython.longlong, x=cython.longlong, y=cython.longlong, results=list)
    cdef list _apply(self, list numbers, long long[::1] cells)
