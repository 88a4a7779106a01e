cimport cython

from garray._run.entries cimport Entry, Operation, Storage
from garray._run.plans cimport Plans
from garray._run.runner cimport Runner
from garray._run.stages cimport Run

cdef class Backlog:
    cdef public object claim, faults, on_forced_read, failure
    cdef public list entries
    cdef public Plans plans
    cdef public Runner runner
    cdef public bint running, recovers
    cdef Run _unsettled
    cdef list _pins

    @cython.locals(tape=list)
    cpdef drain(self, goal, give_up, Py_ssize_t count=*)

    cdef _run_or_step(self, Run run, list tape, list rest)

    @cython.locals(storage=Storage)
    cpdef run(self, Run run, Py_ssize_t replaced, list rest)

@cython.locals(number=Py_ssize_t, place=Py_ssize_t, entry=Entry, operation=Operation, storages=tuple, storage=Storage, keeps=bint)
cdef _pass_on_doubts(Run run, bint is_complete)
