cimport cython

from garray._runtime.cache cimport Cache

cdef Cache _layouts, _outlines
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

@cython.locals(left=list, place=Py_ssize_t, step=object)
cdef bint _is_dense(tuple shape, tuple strides) except -1

@cython.locals(numbers=list)
cpdef Outline outline_of(Layout layout)

@cython.locals(axis=Py_ssize_t)
cpdef Layout layout_of(tuple shape, tuple strides, dtype, bint writeable, bint is_scalar)

@cython.locals(strides=list, step=object)
cpdef tuple dense_strides(tuple shape, order)
