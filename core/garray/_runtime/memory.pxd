cimport cython

cdef object ref

cdef class Allocation:
    cdef public object buffer, nbytes
    cdef object __weakref__

@cython.final
cdef class Memory:
    cdef public object device, name, limit, allocated, peak
    cdef object _returned, _largest, _on_free
    cdef list _freed
    cdef dict _sizes

    cdef _in_use(self)
    cpdef admit(self, nbytes)

    @cython.locals(allocation=Allocation)
    cpdef Allocation allocate(self, nbytes)
