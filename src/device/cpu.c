/* The CPU's driver. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/driver.h"
#include "device/host.h"
#include "device/native.h"
#include "device/threads.h"

/* Large buffers start at different offsets into a huge page. Otherwise element i of each would fall
   in the same set of every cache. The step is a page and five lines. */
enum { LINE = 64, HUGE_PAGE = 2 << 20, STAGGER_STEP = 4096 + 5 * LINE, STAGGERS = 13 };

typedef struct Cpu {
  unsigned mappings;
  Text processor; /* found on first use */
} Cpu;

static bool cpu_describe(Context *cx, Device *d) {
  (void)cx;
  host_name(d->name, sizeof d->name);
  d->target = (Target){DIALECT_C, true, true, .max_threads = 1, .param_bytes = INT32_MAX};
  d->memory = d->max_buffer = host_memory();
  d->units = threads_available();
  return true;
}

static bool cpu_open(Context *cx, Device *d) {
  return (d->state = context_zalloc(cx, sizeof(Cpu)));
}

static void cpu_close(Device *d) {
  text_free(&((Cpu *)d->state)->processor);
  free(d->state);
}

/* Maps too much, and keeps the part that starts on a huge page. */
static void *map_huge(int64_t offset, int64_t bytes) {
  size_t length = (size_t)round_up(offset + bytes, sysconf(_SC_PAGESIZE));
  char *mapping =
      mmap(NULL, length + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return NULL;
  size_t lead = -(uintptr_t)mapping % HUGE_PAGE;
  if (lead) munmap(mapping, lead);
  munmap(mapping + lead + length, HUGE_PAGE - lead);
  madvise(mapping + lead, length, MADV_HUGEPAGE);
  return mapping + lead + offset;
}

static bool cpu_allocate(Context *cx, Buffer *b) {
  Cpu *cpu = b->device->state;
  if (b->capacity < HUGE_PAGE) b->address = aligned_alloc(LINE, (size_t)b->capacity);
  else b->address = map_huge((int64_t)(cpu->mappings++ % STAGGERS) * STAGGER_STEP, b->capacity);
  if (!b->address) context_out_of_memory(cx, "out of memory on the host");
  return b->address;
}

static void cpu_free(Buffer *b) {
  size_t offset = (uintptr_t)b->address % HUGE_PAGE;
  if (b->capacity < HUGE_PAGE) free(b->address);
  else munmap((char *)b->address - offset, offset + (size_t)b->capacity);
}

static bool cpu_write(Context *cx, Buffer *b, int64_t at, const void *bytes, int64_t n) {
  (void)cx;
  memmove((char *)b->address + at, bytes, (size_t)n);
  return true;
}

static bool cpu_read(Context *cx, const Buffer *b, int64_t at, void *bytes, int64_t n) {
  (void)cx;
  memmove(bytes, (const char *)b->address + at, (size_t)n);
  return true;
}

static bool cpu_identify(Context *cx, Device *d, Text *identity) {
  Text *processor = &((Cpu *)d->state)->processor;
  if (processor->failed) text_free(processor);
  if (!processor->length) host_identify(processor);
  text_bytes(identity, processor->at, processor->length);
  return text_check(cx, processor) && native_identify(cx, NULL, identity);
}

static bool cpu_build(Context *cx, Program *p, const Text *source, Text *binary, bool wanted) {
  (void)wanted;
  Compilation c;
  return native_start(cx, &c, source, NULL, false) && native_finish(cx, &c, binary) &&
         native_load(cx, p, binary);
}

const Driver cpu_driver = {
    .name = "cpu",
    .describe = cpu_describe,
    .open = cpu_open,
    .close = cpu_close,
    .allocate = cpu_allocate,
    .free = cpu_free,
    .write = cpu_write,
    .read = cpu_read,
    .identify = cpu_identify,
    .build = cpu_build,
    .load = native_load,
    .unload = native_unload,
};
