cimport cython

from garray_run._heat cimport Heat, Policy
from garray_run._ledger cimport Ledger
from garray_run._native cimport id_of
from garray_run._regions cimport Region

cdef Ledger ledger
cdef Policy _policy
cdef double _WORTH_A_FORM

@cython.final
cdef class Form:
    cdef readonly object original, code
    cdef readonly Region region
    cdef object _copy
    cdef long long own_calls
    cdef bint is_generator, has_options

    cpdef copy_of(self, function)

@cython.final
cdef class Functions:
    cdef tuple _forms
    cdef readonly object arming

    @cython.locals(form=Form, heat=Heat)
    cpdef copy_for_hooked_caller(self, function, tuple arguments, Heat caller)

    @cython.locals(form=Form)
    cdef _compilable(self, function, Heat caller, bint is_recursive)

    cpdef code_of(self, function)

    @cython.locals(forms=dict, form=Form)
    cdef Form _form(self, function, bint guarded)

cdef Functions _functions

@cython.locals(form=Form)
cpdef accelerated_again(function)
