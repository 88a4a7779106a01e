cimport cython

cdef list _layouts
cdef dict _outlines
cdef long long _count, _MAX_LAYOUTS, _SLOTS, _DIGEST
cdef object _TOO_MANY_BYTES

@cython.final
cdef class Outline:
    cdef tuple facts

@cython.final
cdef class Layout:
    cdef readonly tuple shape, strides
    cdef readonly object dtype, size, nbytes
    cdef readonly bint writeable, is_scalar, c_contiguous, dense
    cdef readonly Outline outline
    cdef readonly list numbers
    cdef long long digest

@cython.locals(left=list, place=Py_ssize_t, step=object)
cdef bint _is_dense(tuple shape, tuple strides) except -1

@cython.locals(numbers=list)
cpdef Outline outline_of(Layout layout)

@cython.locals(axis=Py_ssize_t, digest=cython.longlong, slot=Py_ssize_t, layout=Layout, alike=bint)
cpdef Layout layout_of(tuple shape, tuple strides, dtype, bint writeable, bint is_scalar)

@cython.locals(place=Py_ssize_t)
cdef bint _equal(tuple these, tuple those) except -1

@cython.locals(strides=list, step=object)
cpdef tuple dense_strides(tuple shape, order)
