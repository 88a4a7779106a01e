// What compiled code and `machine.pyx` share. Python's objects are opaque here, so no header of Python's is needed.

// A value in memory is a tag, which numbers its type, and then that type's words. See `values.py`.
typedef union Word { long long i; double d; float f; void* p; } Word;

// NumPy's `bitgen_t`.
typedef struct Bits {
  void* state;
  unsigned long long (*next_uint64)(void*);
  unsigned (*next_uint32)(void*);
  double (*next_double)(void*);
} Bits;

// A service returns 0 if compiled code is to hand back to Python. `values` holds its operands, and then its result.
typedef struct Machine Machine;
struct Machine {
  Word *slots, *values, *top;  // `top` is that of the stack of recursive calls
  void** constants;
  long long debt;              // bytes that were taken since the last sweep
  long long calls_left;        // before Python's limit on recursion is near
  long long outcome;           // of the last statement that Python ran; or the bytes that the last call was given
  long long large;             // the elements of operations that the engine might have taken
  long long least_large;       // the fewest that such an operation has
  char* data;                  // of the array that `fresh` made last
  void* run;

  void* (*fresh)(Machine*, int tag, const long long* shape, int zeroed);
  int (*call)(Machine*, int site);
  int (*set_item)(Machine*, void* list, long long index);
  int (*append)(Machine*, void* list);
  int (*swap)(Machine*, int place, void* owner);
  int (*gauss)(Machine*, void* generator, Bits* bits);
  int (*python)(Machine*, int statement, long long fuel);
  int (*pause)(Machine*, long long fuel);
  void (*sweep)(Machine*);
  void (*miss)(Machine*, int lesson, void* object);
  void (*copy)(int rank, long long itemsize, const long long* shape, const long long* strides, char* to, char* from);
  double (*pow)(double, double), (*fmod)(double, double);
};

#define SWEEP_AT 32768
// Fuel is counted in the nanoseconds that Python would have taken.
#define FULL_TANK 10000000
