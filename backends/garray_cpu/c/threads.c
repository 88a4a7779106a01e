// Run a kernel's groups, on the calling thread or on a pool.
//
// The caller never waits for a worker to start: it takes every group that nobody else has, and waits only for those in
// hand. So a launch loses nothing when other threads, such as BLAS's, hold the cores.

#define MAX_THREADS 256
#define WORK_PER_THREAD (1 << 16)  // in the generator's rough instructions; some five microseconds
#define SPINS 4000  // about 0.1 ms, which spans the host's work between two launches of a loop
#define MICROSECONDS_BETWEEN_LOOKS 50000  // for a signal

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)
#define ADD(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_SEQ_CST)
#define EXCHANGE(place, value) __atomic_exchange_n(&(place), value, __ATOMIC_SEQ_CST)
#define SWAP(place, expected, value) __sync_bool_compare_and_swap(&(place), expected, value)
#define ALONE __attribute__((aligned(128)))  // in its line of the cache
#if defined(__x86_64__)
#define PAUSE() __asm__ volatile("pause")
#elif defined(__aarch64__)
#define PAUSE() __asm__ volatile("isb")
#else
#define PAUSE() __asm__ volatile("")
#endif

typedef struct {
  void (*run)(char* const* buffers, const char* args, i64 group);
  volatile int* stop;  // if the kernel has checkpoints, what makes it return at the next
  i64 work_at, work_bytes;  // where the arguments say how much work there is; 0 bytes if they do not
} Code;

enum { IDLE, CALLED, ASLEEP, DISMISSED };
static struct { ALONE int mail; void* bell; } workers[MAX_THREADS];  // the caller is number 0

// Each thread starts on a range of its own, so that from launch to launch it meets the memory that its cache holds.
static struct { ALONE i64 next; i64 end; } ranges[MAX_THREADS];
static struct { const Code* code; char* const* buffers; const char* args; int threads; } job;

enum { OPEN = 1 << 16, AWAITED = 1 << 17 };
static ALONE int door;  // those flags, plus the number of workers that are in the job
static ALONE int resting;
static int started, busy;  // guarded by the GIL

static void tell(int worker, int mail) {
  if (EXCHANGE(workers[worker].mail, mail) == ASLEEP) py.PyThread_release_lock(workers[worker].bell);
}

static void take_part(int me) {
  // Waking a thread takes microseconds, so that work is shared too.
  for (int next = 2 * me + 1; next <= 2 * me + 2 && next < job.threads; next++) tell(next, CALLED);
  for (int turn = 0; turn < job.threads; turn++) {
    const int owner = (me + turn) % job.threads;
    for (i64 group; LOAD(ranges[owner].next) < ranges[owner].end;) {
      if ((group = ADD(ranges[owner].next, 1)) < ranges[owner].end) job.code->run(job.buffers, job.args, group);
    }
  }
}

static void serve(void* number) {
  const int me = (int)(size_t)number;
  for (;;) {
    for (int spin = 0; spin < SPINS && LOAD(workers[me].mail) == IDLE && !LOAD(resting); spin++) PAUSE();
    if (SWAP(workers[me].mail, IDLE, ASLEEP)) py.PyThread_acquire_lock(workers[me].bell, 1);
    if (EXCHANGE(workers[me].mail, IDLE) == DISMISSED) return;
    int seen;
    do seen = LOAD(door);
    while (seen & OPEN && !SWAP(door, seen, seen + 1));
    if (!(seen & OPEN)) continue;
    if (me < job.threads) take_part(me);
    if (ADD(door, -1) == AWAITED + 1) py.PyThread_release_lock(workers[0].bell);
  }
}

// Returns how many threads there are, which is fewer if the system refuses more.
static int start_threads(int wanted) {
  for (; started < wanted; started++) {
    if (!workers[started].bell) {
      if (!(workers[started].bell = py.PyThread_allocate_lock())) return started;
      py.PyThread_acquire_lock(workers[started].bell, 1);
    }
    if (started && py.PyThread_start_new_thread(serve, (void*)(size_t)started) == (unsigned long)-1) return started;
  }
  return wanted;
}

static void run_together(const Code* code, char* const* buffers, const char* args, i64 groups, int threads) {
  job.code = code, job.buffers = buffers, job.args = args, job.threads = threads;
  for (int t = 0; t < threads; t++) ranges[t].next = groups * t / threads, ranges[t].end = groups * (t + 1) / threads;
  STORE(resting, 0);
  STORE(door, OPEN);
  take_part(0);
  ADD(door, -OPEN);
  for (int spin = 0; spin < SPINS && LOAD(door); spin++) PAUSE();
  if (ADD(door, AWAITED)) py.PyThread_acquire_lock(workers[0].bell, 1);
}

typedef struct { const Code* code; char* const* buffers; const char* args; i64 groups; int threads; void* done; } Launch;

static void run_launch(const Launch* it) {
  if (it->threads > 1) run_together(it->code, it->buffers, it->args, it->groups, it->threads);
  else for (i64 group = 0; group < it->groups; group++) it->code->run(it->buffers, it->args, group);
}

static void stand_in(void* it) {
  run_launch(it);
  py.PyThread_release_lock(((Launch*)it)->done);
}

// A new thread takes the place of the main one, which runs Python's signal handlers meanwhile. If one raises, the launch
// is abandoned. Called without the GIL, and returns whether one did.
static int run_interruptibly(Launch* it, ThreadState* state) {
  if (!(it->done = py.PyThread_allocate_lock())) return run_launch(it), 0;
  py.PyThread_acquire_lock(it->done, 1);
  if (py.PyThread_start_new_thread(stand_in, it) == (unsigned long)-1) stand_in(it);
  int raised = 0;
  while (py.PyThread_acquire_lock_timed(it->done, MICROSECONDS_BETWEEN_LOOKS, 0) != 1) {
    if (raised) continue;
    py.PyEval_RestoreThread(state);
    *it->code->stop = raised = py.PyErr_CheckSignals() < 0;
    py.PyEval_SaveThread();
  }
  *it->code->stop = 0;
  py.PyThread_release_lock(it->done);
  py.PyThread_free_lock(it->done);
  return raised;
}

// Returns whether a signal's handler has raised.
static int run_groups(const Code* code, char* const* buffers, const char* args, i64 groups) {
  const char* work = args + code->work_at;
  const i64 worth = code->work_bytes ? (code->work_bytes == 4 ? *(i32*)work : *(i64*)work) / WORK_PER_THREAD : MAX_THREADS;
  i64 threads = worth < groups ? worth : groups;
  if (threads > (i64)py.threads) threads = py.threads;
  threads = threads > 1 && !busy ? start_threads(threads) : 1;
  if (threads > 1) busy = 1;
  // To get the GIL back from a busy thread takes milliseconds, so a brief kernel keeps it.
  ThreadState* state = worth ? py.PyEval_SaveThread() : 0;
  Launch it = {code, buffers, args, groups, threads};
  int raised = 0;
  if (code->stop && state && py.PyThread_get_thread_ident() == py.main_thread) raised = run_interruptibly(&it, state);
  else run_launch(&it);
  if (state) py.PyEval_RestoreThread(state);
  if (threads > 1) busy = 0;
  return raised;
}

// The rest are Python functions, in the convention METH_FASTCALL.

static Object* none(void) {
  py.Py_IncRef(py.none);
  return py.none;
}

// launch(code: bytes, groups: int, buffers: Sequence[ndarray], args: bytes)
static Object* launch(Object* self, Object* const* arguments, Count count) {
  if (count != 4) return py.PyErr_BadArgument(), (Object*)0;
  const char *code = py.PyBytes_AsString(arguments[0]), *args = py.PyBytes_AsString(arguments[3]);
  if (!code || !args) return 0;
  const i64 groups = py.PyLong_AsLongLong(arguments[1]), n = groups < 0 ? -1 : py.PySequence_Size(arguments[2]);
  if (n < 0) return 0;
  char* buffers[n + 1];
  for (i64 i = 0; i < n; i++) {
    Object* array = py.PySequence_GetItem(arguments[2], i);
    if (!array) return 0;
    const int is_array = py.PyObject_IsInstance(array, py.ndarray) == 1;
    if (is_array) buffers[i] = FIELDS(ArrayFields, array)->data;
    py.Py_DecRef(array);
    if (!is_array) return py.PyErr_BadArgument(), (Object*)0;
  }
  // A loop of NumPy's that runs out of memory on this thread sets an exception.
  return run_groups((const Code*)code, buffers, args, groups) || py.PyErr_Occurred() ? 0 : none();
}

// Workers that are looking out for the next launch go to sleep now, and leave their cores to another library.
static Object* rest(Object* self, Object* const* arguments, Count count) {
  STORE(resting, 1);
  return none();
}

// Before fork. Python warns of a fork in a process that has threads; the next launch starts them again.
static Object* dismiss(Object* self, Object* const* arguments, Count count) {
  if (busy) return none();
  for (int t = 1; t < started; t++) tell(t, DISMISSED);
  for (; started > 1; started--) {
    while (LOAD(workers[started - 1].mail) != IDLE) PAUSE();
  }
  return none();
}

// In the child, which has none of the threads.
static Object* forget(Object* self, Object* const* arguments, Count count) {
  for (int t = 0; t < MAX_THREADS; t++) workers[t].mail = IDLE, workers[t].bell = 0;
  started = busy = door = 0;
  py.main_thread = py.PyThread_get_thread_ident();
  return none();
}

#define METHOD(name) EXPORT Method name##_method = {#name, name, FAST_CALL, 0}
METHOD(launch);
METHOD(rest);
METHOD(dismiss);
METHOD(forget);
