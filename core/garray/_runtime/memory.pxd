cimport cython

cdef class Allocation:
    cdef public object buffer
    cdef object __weakref__

cdef class Memory:
    cdef public object device, name, limit, allocated, peak
    cdef object _returned, _largest, _freed, _on_free
    cdef dict _sizes

    cdef _in_use(self)
    cpdef admit(self, nbytes)

    @cython.locals(allocation=Allocation)
    cpdef Allocation allocate(self, nbytes)
