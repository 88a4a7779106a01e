cdef object _quiet, _strict
