# Part of `machine.pyx`: small arrays that nothing else refers to. All programs share them, under the GIL.
# They die many at a time, so if they were freed, the C library would give their pages back to the system.

cdef PyObject* pools[POOLS][POOL_DEPTH]
cdef int pool_counts[POOLS]
cdef long long pool_loans[POOLS]
"""How many more arrays each has been asked for than it has got back."""
cdef long long pooled_bytes = 0


cdef inline int pool_of(PyObject* dtype, int rank, np.npy_intp* shape) noexcept:
    cdef size_t mixed = <size_t>dtype >> 4
    cdef int axis
    for axis in range(rank):
        mixed = mixed * 31 + shape[axis] + 1
    return mixed % POOLS


cdef bint pooled(PyObject* x) noexcept:
    """Whether the pool takes over the last reference to it."""
    global pooled_bytes
    if <PyObject*>Py_TYPE(<object>x) != <PyObject*>ndarray or Py_REFCNT(<object>x) != 1:
        return False
    cdef int wanted = np.NPY_ARRAY_CARRAY | np.NPY_ARRAY_OWNDATA, pool
    cdef long long size = np.PyArray_NBYTES(<np.ndarray>x)
    if np.PyArray_FLAGS(<np.ndarray>x) & ~np.NPY_ARRAY_F_CONTIGUOUS != wanted or HAS_WEAK_REFERENCES(x):
        return False
    if not 0 < size <= LARGEST_POOLED or not np.PyArray_ISNUMBER(<np.ndarray>x):
        return False
    pool = pool_of(DESCR_OF(x), np.PyArray_NDIM(<np.ndarray>x), np.PyArray_DIMS(<np.ndarray>x))
    if pool_counts[pool] == POOL_DEPTH or not pool_loans[pool]:
        return False
    if pooled_bytes + size > MOST_POOLED:  # most are then of shapes that are no longer made
        empty_pools()
    pools[pool][pool_counts[pool]] = x
    pool_counts[pool] += 1
    pool_loans[pool] -= 1
    pooled_bytes += size
    return True


cdef void empty_pools() noexcept:
    global pooled_bytes
    cdef int pool
    for pool in range(POOLS):
        while pool_counts[pool]:
            pool_counts[pool] -= 1
            Py_XDECREF(pools[pool][pool_counts[pool]])
    pooled_bytes = 0


cdef unpooled(Layout layout, np.npy_intp* shape):
    """An array of this type and shape, or None."""
    global pooled_bytes
    cdef int axis, pool = pool_of(<PyObject*>layout.dtype, layout.rank, shape)
    cdef np.npy_intp stride = layout.itemsize
    pool_loans[pool] += 1
    if not pool_counts[pool]:
        return None
    pool_counts[pool] -= 1
    cdef np.ndarray x = <np.ndarray>pools[pool][pool_counts[pool]]
    Py_XDECREF(<PyObject*>x)
    pooled_bytes -= np.PyArray_NBYTES(x)
    if DESCR_OF(<PyObject*>x) != <PyObject*>layout.dtype or np.PyArray_NDIM(x) != layout.rank:
        return None
    for axis in reversed(range(layout.rank)):
        if np.PyArray_DIM(x, axis) != shape[axis] or np.PyArray_STRIDE(x, axis) != stride:
            return None
        stride *= shape[axis]
    return x
