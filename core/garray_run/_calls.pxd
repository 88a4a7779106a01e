cimport cython

from garray_run._callees cimport Callee
from garray_run._dispatch cimport Thread, attempt, interrupt, reveal, unsteady
from garray_run._values cimport Kinds, is_shallow, largest

cdef Kinds kinds
cdef int READS
cdef object FunctionType, BuiltinFunctionType

cpdef bint is_global(function) except -1
cpdef Callee method_of(owner, function)
cpdef called(Thread thread, Callee callee, tuple args, dict options, bint kept)
