// What the runtime uses of Python's stable ABI and of NumPy's C API.
//
// Many machines that have a C compiler lack Python's headers, so these are declared here. The test
// `tests/backends/cpu/abi.c` compiles this file beside the real headers, and checks each type and offset against them.

typedef struct _object Object;
typedef struct _ts ThreadState;
typedef __PTRDIFF_TYPE__ Count;  // Py_ssize_t

typedef struct {  // PyMethodDef
  const char* name;
  Object* (*function)(Object* self, Object* const* arguments, Count count);
  int flags;
  const char* doc;
} Method;
enum { FAST_CALL = 0x80 };  // METH_FASTCALL

// The first fields of NumPy's objects, after the header that every object has. Its size depends on Python's build.
typedef struct { char* data; } ArrayFields;
typedef struct {
  int nin, nout, nargs, identity;
  void* const* functions;
  void* const* data;
  int ntypes;
} UfuncFields;
#define FIELDS(Type, object) ((const Type*)((const char*)(object) + py.header_bytes))

// _runtime.py fills this in. Python's functions stand in for the system's threads too, so no library is needed.
EXPORT struct {
  ThreadState* (*PyEval_SaveThread)(void);
  void (*PyEval_RestoreThread)(ThreadState*);
  unsigned long (*PyThread_start_new_thread)(void (*)(void*), void*);
  void* (*PyThread_allocate_lock)(void);
  int (*PyThread_acquire_lock)(void*, int);
  void (*PyThread_release_lock)(void*);
  i64 (*PyLong_AsLongLong)(Object*);
  char* (*PyBytes_AsString)(Object*);
  Count (*PySequence_Size)(Object*);
  Object* (*PySequence_GetItem)(Object*, Count);
  int (*PyObject_IsInstance)(Object*, Object*);
  int (*PyErr_BadArgument)(void);
  void (*Py_IncRef)(Object*);
  void (*Py_DecRef)(Object*);
  int (*PyErr_CheckSignals)(void);
  unsigned (*PyThread_acquire_lock_timed)(void*, i64, int);  // it returns an enum
  void (*PyThread_free_lock)(void*);
  unsigned long (*PyThread_get_thread_ident)(void);
  Object* (*PyErr_Occurred)(void);
  Object *none, *ndarray;
  size_t header_bytes;
  size_t threads;  // the most to use, the caller included
  size_t main_thread;
} py = {0};
