// Stands in for Python under an emulator: launcher RUNTIME KERNEL GROUPS ARGS BUFFER...
// The last two are files. It runs the kernel on the runtime's threads, and so changes the buffers in place.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static char* buffers[32];
static long count;

static void* same(void* object) { return object; }
static long one(void) { return 1; }
static long zero(void) { return 0; }
static long size(void) { return count; }
static void* item(char** sequence, long place) { return sequence + place; }
static int acquire(sem_t* lock) { return !sem_wait(lock); }

static void* new_lock(void) {
  sem_t* lock = malloc(sizeof *lock);
  sem_init(lock, 0, 1);
  return lock;
}

static long start(void* (*function)(void*), void* argument) {
  pthread_t thread;
  puts("thread");
  return -!!pthread_create(&thread, 0, function, argument);
}

static void* library(const char* path) {
  void* handle = dlopen(path, RTLD_NOW);
  if (!handle) fputs(dlerror(), stderr), exit(1);
  return handle;
}

static char* mapped(const char* path) {
  const int file = open(path, O_RDWR);
  return mmap(0, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

int main(int argc, char** argv) {
  dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);  // as Python has
  void *runtime = library(argv[1]), *kernel = library(argv[2]), **py = dlsym(runtime, "py");
  // The struct `py`: functions; None and ndarray; the size of an object's header, the threads, and the main one.
  void* const python[] = {
      one, one, start, new_lock, acquire, sem_post, same, same, size, item, one, abort, one, one, 0, 0, 0, one, zero,
      py, py, 0, (void*)3, 0};
  for (size_t k = 0; k < sizeof python / sizeof *python; k++) py[k] = python[k];
  for (; count < argc - 5; count++) buffers[count] = mapped(argv[5 + count]);
  void* code[] = {dlsym(kernel, "run"), 0, *(void**)dlsym(kernel, "work_at"), *(void**)dlsym(kernel, "work_bytes")};
  void* arguments[] = {code, (void*)atol(argv[3]), buffers, mapped(argv[4])};
  void* (*launch)(void*, void**, long) = ((void**)dlsym(runtime, "launch_method"))[1];
  return !launch(0, arguments, 4);
}
