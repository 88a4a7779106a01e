cimport cython

from garray._plan.families cimport Family
from garray._run.aliases cimport AliasQuery
from garray._run.entries cimport Entry
from garray._run.stages cimport Bound, Run, run_of
from garray._runtime.cache cimport Cache

@cython.final
cdef class Plans:
    cdef public object limits, shelf, made, operations_planned, planned_at_first_sight
    cdef readonly Cache problems, _reads
    cdef readonly bint met_new_sizes
    cdef object _flag, _key

    cpdef Run bind(self, list entries, goal, also_referenced, bint surely=*)

    @cython.locals(run=Run, referenced=list, chosen=list, left_over=list)
    cpdef Run bind_read(self, list tape, wanted, list rest)

    @cython.locals(referenced=list)
    cdef _problem(self, Run run, goal, also_referenced)

    @cython.locals(entry=Entry, bound=Bound, found=tuple, sizes=list, query=AliasQuery, recent=Cache)
    cdef Run _bound(self, Run run, problem, bint surely)
