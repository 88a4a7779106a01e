"""`_native.py` in C. Callers have checked the type. These accessors are all inline, so NumPy is not imported."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.long cimport PyLong_FromVoidPtr
from cpython.object cimport PyObject, PyTypeObject
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.ref cimport Py_REFCNT

cdef extern from *:
    """
    #define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
    #define NPY_TARGET_VERSION NPY_2_0_API_VERSION
    #include <numpy/ndarraytypes.h>
    """
    ctypedef struct PyArrayObject:
        pass
    ctypedef struct PyArray_Descr:
        char kind, byteorder
        int type_num
        unsigned long long flags
        Py_ssize_t elsize
    enum: NPY_ARRAY_WRITEABLE, NPY_ARRAY_OWNDATA, NPY_ITEM_HASOBJECT, NPY_MAXDIMS
    int PyArray_NDIM(PyArrayObject *)
    Py_ssize_t PyArray_DIM(PyArrayObject *, int)
    Py_ssize_t PyArray_STRIDE(PyArrayObject *, int)
    int PyArray_FLAGS(PyArrayObject *)
    void *PyArray_DATA(PyArrayObject *)
    PyObject *PyArray_BASE(PyArrayObject *)
    PyArray_Descr *PyArray_DESCR(PyArrayObject *)


cpdef id_of(value):
    return PyLong_FromVoidPtr(<void *>value)


cpdef instance_of(base, kind):
    cdef tuple arguments = ()
    return (<PyTypeObject *>base).tp_new(<type>kind, <PyObject *>arguments, NULL)


cpdef Py_ssize_t references_to(value) noexcept:
    return Py_REFCNT(value)


cpdef unsigned long thread_id() noexcept:
    return PyThread_get_thread_ident()


cpdef long long size_of(array) noexcept:
    cdef long long size = 1
    cdef int axis
    for axis in range(PyArray_NDIM(<PyArrayObject *>array)):
        size *= PyArray_DIM(<PyArrayObject *>array, axis)
    return size


cpdef int rank_of(array) noexcept:
    return PyArray_NDIM(<PyArrayObject *>array)


cpdef long long length_of(array, int axis) noexcept:
    return PyArray_DIM(<PyArrayObject *>array, axis)


cpdef int itemsize_of(array) noexcept:
    return PyArray_DESCR(<PyArrayObject *>array).elsize


cpdef int kind_of(array) noexcept:
    return PyArray_DESCR(<PyArrayObject *>array).kind


cpdef bint has_objects(array) noexcept:
    return PyArray_DESCR(<PyArrayObject *>array).flags & NPY_ITEM_HASOBJECT != 0


cpdef bint is_writeable(array) noexcept:
    return PyArray_FLAGS(<PyArrayObject *>array) & NPY_ARRAY_WRITEABLE != 0


cpdef bint owns_data(array) noexcept:
    return PyArray_FLAGS(<PyArrayObject *>array) & NPY_ARRAY_OWNDATA != 0


cpdef base_of(array):
    cdef PyObject *base = PyArray_BASE(<PyArrayObject *>array)
    return None if base == NULL else <object>base


cpdef Py_ssize_t address_of(array) noexcept:
    return <Py_ssize_t>PyArray_DATA(<PyArrayObject *>array)


cpdef walk_of(array):
    cdef PyArrayObject *x = <PyArrayObject *>array
    cdef Py_ssize_t words[2 * NPY_MAXDIMS + 1]
    cdef int axis, rank = PyArray_NDIM(x)
    words[0] = PyArray_DESCR(x).type_num * 256 + PyArray_DESCR(x).byteorder
    for axis in range(rank):
        words[2 * axis + 1], words[2 * axis + 2] = PyArray_DIM(x, axis), PyArray_STRIDE(x, axis)
    return PyBytes_FromStringAndSize(<char *>words, (2 * rank + 1) * sizeof(Py_ssize_t))
