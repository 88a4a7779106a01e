cimport cython

cdef class Family:
    cdef list _cases, _classes
    cdef tuple _latest

    @cython.locals(case=tuple, latest=tuple, results=list)
    cpdef tuple find(self, list numbers)

@cython.locals(classes=list)
cpdef tuple classified(numbers, list others)
