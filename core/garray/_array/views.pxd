cimport cython

from garray._array.array cimport Fields, viewed
from garray._array.copies cimport copy_as
from garray._record.layout cimport Layout, dense_strides, layout_of

cdef object _LEAST, _MOST

@cython.locals(layout=Layout, sizes=tuple, steps=tuple, shape=tuple, strides=tuple, indexed=Py_ssize_t,
               ellipses=Py_ssize_t, axis=Py_ssize_t, cut=slice, step=object, shift=cython.longlong, n=cython.longlong,
               start=cython.longlong, stride=cython.longlong)
cpdef basic_view(Fields x, tuple items)

@cython.locals(place=cython.longlong)
cdef long long _position(index, long long n, Py_ssize_t axis)

cdef bint _is_plain_bound(bound) except -1

@cython.locals(place=cython.longlong)
cdef long long _bound(given, long long unset, long long n)

cdef tuple _with(tuple numbers, n)
