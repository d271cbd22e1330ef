#include "device/blas_threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "device/blas_api.h"
#include "device/runtime.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holders, own_count;
static atomic_int reserved; /* callers */

/* A buffer with a thread's stack, and the library's code. Its table of buffers is small. */
enum { BUFFER_MIB = 136, CODE_MIB = 64, MOST_RESERVED = 32 };

static bool has_addresses(Context *cx, int64_t mebibytes) {
  size_t size = (size_t)mebibytes << 20;
  void *trial =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial != MAP_FAILED) return munmap(trial, size) == 0;
  context_out_of_memory(
      cx,
      "out of memory: OpenBLAS needs %d MiB of addresses for each thread; raise ulimit -v, "
      "or lower OPENBLAS_NUM_THREADS and the threads setting",
      BUFFER_MIB);
  return false;
}

/* As many as OpenBLAS will start with, counting the caller. It heeds no quota of a container. */
static int64_t count_first_threads(void) {
  static const char *const names[] = {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS",
                                      "OMP_NUM_THREADS"};
  cpu_set_t set;
  int64_t cores = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : CPU_SETSIZE;
  for (int k = 0; k < COUNT_OF(names); k++) {
    const char *text = getenv(names[k]);
    long count = text ? strtol(text, NULL, 10) : 0;
    if (count > 0) return min64(count, cores);
  }
  return cores;
}

/* The library keeps a buffer that is given back, for the next caller. */
static bool map_buffers(Context *cx, const Blas *blas, int callers) {
  void *buffers[MOST_RESERVED];
  int count = 0;
  while (count < callers && (count < reserved || has_addresses(cx, BUFFER_MIB)))
    buffers[count++] = blas->blas_memory_alloc(0);
  for (int k = 0; k < count; k++) blas->blas_memory_free(buffers[k]);
  reserved = count;
  return count == callers;
}

bool blas_threads_reserve(Context *cx, int callers) {
  callers = (int)min64(callers, MOST_RESERVED);
  if (callers <= reserved) return true;
  if (!reserved && !has_addresses(cx, CODE_MIB + BUFFER_MIB * count_first_threads())) return false;
  const Blas *blas = runtime_blas(cx);
  if (blas && blas->blas_memory_alloc && blas->blas_memory_free)
    return map_buffers(cx, blas, callers);
  reserved = MOST_RESERVED;
  return true;
}

bool blas_threads_hold(Context *cx, int most) {
  const Blas *blas = runtime_blas(cx);
  if (!blas || !blas->openblas_set_num_threads || !blas->openblas_get_num_threads) return false;
  pthread_mutex_lock(&lock);
  int count = blas->openblas_get_num_threads();
  if (holders++ == 0) own_count = count;
  if (most < count) blas->openblas_set_num_threads(most);
  pthread_mutex_unlock(&lock);
  return true;
}

void blas_threads_release(Context *cx, bool held) {
  if (!held) return;
  const Blas *blas = runtime_blas(cx);
  pthread_mutex_lock(&lock);
  if (--holders == 0 && blas->openblas_get_num_threads() < own_count)
    blas->openblas_set_num_threads(own_count);
  pthread_mutex_unlock(&lock);
}
