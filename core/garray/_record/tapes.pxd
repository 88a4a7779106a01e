cimport cython

from garray._record.tape cimport Tape

cdef dict _tapes

@cython.locals(tape=Tape)
cpdef Tape tape_of(device)

@cython.locals(tape=Tape)
cdef Tape _shared_tape(device)
