# Part of `machine.pyx`: small arrays that nothing else refers to. All programs share them, under the GIL.

cdef PyObject* pools[POOLS][POOL_DEPTH]
cdef int pool_counts[POOLS]
cdef long long pool_bytes[POOLS]


cdef inline int pool_of(PyObject* dtype, int rank, np.npy_intp* shape) noexcept:
    cdef size_t mixed = <size_t>dtype >> 4
    cdef int axis
    for axis in range(rank):
        mixed = mixed * 31 + shape[axis] + 1
    return mixed % POOLS


cdef bint pooled(PyObject* x) noexcept:
    """Whether the pool takes over the last reference to it."""
    if <PyObject*>Py_TYPE(<object>x) != <PyObject*>ndarray or Py_REFCNT(<object>x) != 1:
        return False
    cdef int wanted = np.NPY_ARRAY_CARRAY | np.NPY_ARRAY_OWNDATA, pool
    cdef long long size = np.PyArray_NBYTES(<np.ndarray>x)
    if np.PyArray_FLAGS(<np.ndarray>x) & ~np.NPY_ARRAY_F_CONTIGUOUS != wanted or HAS_WEAK_REFERENCES(x):
        return False
    if not 0 < size <= POOLED_BYTES or not np.PyArray_ISNUMBER(<np.ndarray>x):
        return False
    pool = pool_of(DESCR_OF(x), np.PyArray_NDIM(<np.ndarray>x), np.PyArray_DIMS(<np.ndarray>x))
    if pool_counts[pool] == POOL_DEPTH or pool_bytes[pool] > 4 * POOLED_BYTES:
        return False
    pools[pool][pool_counts[pool]] = x
    pool_counts[pool] += 1
    pool_bytes[pool] += size
    return True


cdef unpooled(Layout layout, np.npy_intp* shape):
    """An array of this type and shape, or None."""
    cdef int axis, pool = pool_of(<PyObject*>layout.dtype, layout.rank, shape)
    cdef np.npy_intp stride = layout.itemsize
    if not pool_counts[pool]:
        return None
    pool_counts[pool] -= 1
    cdef np.ndarray x = <np.ndarray>pools[pool][pool_counts[pool]]
    Py_XDECREF(<PyObject*>x)
    pool_bytes[pool] -= np.PyArray_NBYTES(x)
    if DESCR_OF(<PyObject*>x) != <PyObject*>layout.dtype or np.PyArray_NDIM(x) != layout.rank:
        return None
    for axis in reversed(range(layout.rank)):
        if np.PyArray_DIM(x, axis) != shape[axis] or np.PyArray_STRIDE(x, axis) != stride:
            return None
        stride *= shape[axis]
    return x
