cimport cython

cdef class Hold:
    cdef public dict held, waiting
    cdef public bint active
    cdef public object main
    cdef list _handlers, _custom

    cpdef custom_handlers(self)
    cpdef ctrl_c(self)
    cpdef let_ctrl_c_through(self)
    cdef _put_off(self, number)


cdef Hold _hold
cdef list _SIGNALS
cdef object _sigaction, _Action

cdef _swap(number, handler, action)

@cython.locals(collecting=bint, holding=bint)
cpdef undisturbed(function, tuple args)

cdef _resume(bint collecting, bint holding)
