cimport cython

@cython.final
cdef class AliasQuery:
    cdef readonly object write, feeders
    cdef tuple written
    cdef list read

    @cython.locals(region=tuple, shape=tuple, strides=tuple, gap=cython.longlong)
    cpdef bint is_disjoint(self, list sizes, list offsets) except -1

@cython.locals(place=Py_ssize_t)
cdef tuple _at(tuple places, list sizes)

@cython.locals(axis=Py_ssize_t, period=cython.longlong, start=cython.longlong, low=cython.longlong,
               other_low=cython.longlong, width=cython.longlong, other_width=cython.longlong)
cpdef bint are_disjoint(tuple shape, tuple strides, tuple other_shape, tuple other_strides, long long gap) except -1

@cython.locals(axis=Py_ssize_t, reach=cython.longlong, n=cython.longlong, stride=cython.longlong)
cdef long long _reach(tuple shape, tuple strides, long long period, int way)
