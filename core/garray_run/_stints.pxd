cimport cython

from garray_run._conditions cimport is_unwatched
from garray_run._dispatch cimport Thread
from garray_run._heat cimport Heat, Policy, Stretch
from garray_run._native cimport references_to

cdef double STRETCH, _MOST_TURNS
cdef int REFUSED
cdef Policy _policy

@cython.final
cdef class Stint:
    cdef readonly Heat heat
    cdef public object iterator
    cdef readonly object outcome
    cdef readonly bint is_compiled
    cdef Thread _thread
    cdef bint _is_over, _is_declined
    cdef long long _left
    cdef Stretch _stretch

    @cython.locals(heat=Heat, done=cython.longlong, ahead=double)
    cpdef goes_on(self)

    @cython.locals(heat=Heat, cost=double, takes_one=bint, stretch=Stretch)
    cpdef turns(self)
