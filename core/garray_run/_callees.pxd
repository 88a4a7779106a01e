cimport cython

@cython.final
cdef class Callee:
    cdef public str name
    cdef public int kind, most, engine, measure
    cdef public bint writes, is_power, is_pure, has_weights
    cdef public double cost, overhead
    cdef public object function, ours

cdef dict _known

cpdef Callee callee_of(function)
