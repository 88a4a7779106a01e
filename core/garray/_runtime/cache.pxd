cimport cython

@cython.final
cdef class Cache:
    cdef public Py_ssize_t capacity
    cdef readonly dict values
    cdef object _arrivals
    cdef Py_ssize_t _weight

    cpdef get(self, key)

    @cython.locals(freed=Py_ssize_t)
    cpdef put(self, key, value, Py_ssize_t weight=*)
