cimport cython

from garray._array.array cimport Fields, array_on
from garray._record.layout cimport Layout
from garray._record.recipes cimport Recipe
from garray._record.tape cimport Tape
from garray._run.aliases cimport are_disjoint
from garray._run.entries cimport Storage, new_storage

@cython.locals(storage=Storage, storages=tuple)
cpdef record(Tape tape, Recipe recipe, tuple inputs, tuple offsets, tuple scalars)

@cython.locals(one=Layout, other=Layout, plainly=bint)
cpdef bint lies_apart(Fields out, Fields x) except -1
