// Compiles only if the backend's own declarations, in abi.h, agree with Python's and NumPy's headers.
// FUNCTIONS is defined as SAME_FUNCTION(name, place) for each function that _runtime.py fills in.
#include <Python.h>
#include <numpy/ndarraytypes.h>
#include <numpy/ufuncobject.h>
#include <stddef.h>

#include "common.h"
#include "abi.h"

#define SAME_TYPE(ours, theirs) \
  _Static_assert(__builtin_types_compatible_p(__typeof__(ours), __typeof__(theirs)), #ours);
#define SAME_FUNCTION(name, place) \
  SAME_TYPE(py.name, &name) \
  _Static_assert(offsetof(__typeof__(py), name) == place * sizeof(void*), #name);
#define SAME_FIELD(Ours, ours, Theirs, theirs, skipped) \
  _Static_assert(skipped + offsetof(Ours, ours) == offsetof(Theirs, theirs), #ours); \
  _Static_assert(sizeof((Ours*)0)->ours == sizeof((Theirs*)0)->theirs, #ours);
#define SAME_IN_UFUNC(name) SAME_FIELD(UfuncFields, name, PyUFuncObject, name, sizeof(PyObject))

FUNCTIONS

SAME_FIELD(Method, name, PyMethodDef, ml_name, 0)
SAME_FIELD(Method, function, PyMethodDef, ml_meth, 0)
SAME_FIELD(Method, flags, PyMethodDef, ml_flags, 0)
SAME_FIELD(Method, doc, PyMethodDef, ml_doc, 0)
SAME_TYPE(((Method*)0)->function, (_PyCFunctionFast)0)
_Static_assert(sizeof(Method) == sizeof(PyMethodDef) && FAST_CALL == METH_FASTCALL, "Method");

SAME_FIELD(ArrayFields, data, PyArrayObject_fields, data, sizeof(PyObject))
SAME_IN_UFUNC(nin)
SAME_IN_UFUNC(nout)
SAME_IN_UFUNC(nargs)
SAME_IN_UFUNC(functions)
SAME_IN_UFUNC(data)
SAME_IN_UFUNC(ntypes)
