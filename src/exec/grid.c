#include "exec/grid.h"

#include <inttypes.h>
#include <string.h>

#include "codegen/routine.h"
#include "exec/pace.h"

/* A 32-bit index has its top bit clear, and room to run a block past the end. */
#define NARROW_LIMIT (((int64_t)1 << 31) - (1 << 20))

enum {
  MAX_WORDS = FIXED_WORDS + DIVISOR_WORDS * MAX_DIMS + (MAX_DIMS + 1) * MAX_STREAMS +
              2 * MAX_WIDTH + MAX_PARAMS,
  UNIT_HEAP_BYTES = 16 << 20, /* for the heaps of a launch's threads, on each compute unit */
  ACCESS_BYTES = 16,          /* the widest load */
  NARROW_COST = 32,           /* of an element that is worth unrolling to fill one */
  ACCESS_COST = 4             /* of an element's loads and stores, in additions */
};

/* A store has its own parameters, so the text is the same whether or not it is also an input. */
static void list_store(Plan *p, KernelKey *r, List list, const Store *store) {
  int first = p->buffer_count;
  for (int k = 0; store && k < store->type->width; k++)
    key_add(r, list, store->type->scalars[k],
            plan_buffer_from(p, store->buffer, store->type->scalars[k], first));
}

static int choose_index_bits(const Plan *p) {
  for (int k = 0; k < p->buffer_count; k++)
    if (p->buffers[k] && p->buffers[k]->bytes / scalar_size(p->buffer_types[k]) > NARROW_LIMIT)
      return 64;
  return shape_count(&p->domain) > NARROW_LIMIT ? 64 : 32;
}

static bool is_aligned(const Plan *p, int vector) {
  int64_t all = p->domain.rank > 1 ? p->domain.size[0] : 0;
  for (const Stream *s = p->streams; s < p->streams + p->inputs + p->outputs; s++) {
    if (s->buffer == NO_BUFFER || s->layout.stride[0] != 1) continue;
    all |= s->layout.offset;
    for (int d = 1; d < p->domain.rank; d++) all |= s->layout.stride[d];
  }
  return all % vector == 0;
}

/* The flag and the spill have their places among the buffers, and get memory at the launch. */
static KernelKey *write_key(Context *cx, Plan *p, const Grid *g) {
  if (!plan_merge(cx, p)) return NULL;
  KernelKey *r = plan_key(p, g->skeleton, true, p->combine.count > 0);
  list_store(p, r, RESULTS, g->results);
  list_store(p, r, CARRIES, g->carries);
  r->scratch = (uint16_t)(g->scratch ? plan_buffer(p, g->scratch, U64) : NO_BUFFER);
  r->rank = (uint16_t)p->domain.rank;
  r->vector = (uint16_t)g->vector;
  r->threads = (uint16_t)g->most_threads;
  r->params = (uint16_t)p->param_count;
  r->words = (uint16_t)(FIXED_WORDS + DIVISOR_WORDS * (r->rank - 1) +
                        (r->rank + 1) * (p->inputs + p->outputs) + r->args[RESULTS] +
                        r->args[CARRIES] + r->params);
  r->index_bits = (uint16_t)choose_index_bits(p);
  r->flag = (uint16_t)(p->traits.raises ? plan_buffer(p, NULL, I32) : NO_BUFFER);
  r->locals = (uint16_t)(spills_locals(&p->traits) ? plan_buffer(p, NULL, I64) : NO_BUFFER);
  bool spills = 8 * (p->buffer_count + r->words) > p->device->target.param_bytes;
  r->spill = (uint16_t)(spills ? plan_buffer(p, NULL, U64) : NO_BUFFER);
  plan_list_buffers(p, r, p->buffer_count);
  return plan_check(cx, p) ? r : NULL;
}

bool grid_text(Context *cx, Plan *p, const Grid *g, Text *t) {
  const KernelKey *r = write_key(cx, p, g);
  if (r) key_write(t, r, &p->device->target);
  return r != NULL;
}

bool grid_open(Context *cx, Plan *p, Grid *g) {
  const KernelKey *r = write_key(cx, p, g);
  Kernel *k = r ? kernel_find(cx, p->device, r) : NULL;
  memset(g->words, 0, sizeof g->words);
  g->words[W_WIDE] = r && is_aligned(p, g->vector);
  g->kernel = k;
  return k && kernel_build(cx, k);
}

/* A buffer that is given twice keeps both its numbers. */
Plan *grid_open_plain(Context *cx, const GridArguments *a, Grid *g) {
  Shape domain = shape_vector(a->work);
  Plan *p = plan_begin(cx, a->buffers[0]->device, &domain);
  if (!p) return NULL;
  for (int k = 0; k < a->buffer_count; k++) plan_buffer_from(p, a->buffers[k], a->types[k], k);
  for (int k = 0; k < a->param_count; k++) plan_param(p, (Word){a->params[k]});
  return plan_finish(cx, p) && grid_open(cx, p, g) ? p : NULL;
}

/* The words with which `locate` divides. */
static uint64_t *add_divisor(uint64_t *w, int64_t size, int bits) {
  int shift = ceil_log2(size);
  __extension__ unsigned __int128 excess = ((uint64_t)1 << shift) - (uint64_t)size;
  w[0] = (uint64_t)size;
  w[1] = (uint64_t)((excess << bits) / (uint64_t)size) + 1;
  w[2] = (uint64_t)shift;
  return w + DIVISOR_WORDS;
}

static uint64_t *add_words(uint64_t *w, const void *from, int count) {
  return (uint64_t *)memcpy(w, from, (size_t)count * sizeof *w) + count;
}

static void fill_words(const Plan *p, const Grid *g, uint64_t *w) {
  const KernelKey *r = &g->kernel->key;
  w = add_words(w, g->words, FIXED_WORDS);
  for (int d = 0; d + 1 < r->rank; d++) w = add_divisor(w, p->domain.size[d], r->index_bits);
  for (int k = 0; k < p->inputs + p->outputs; k++)
    w = add_words(w, &p->streams[k].layout, r->rank + 1);
  if (g->results) w = add_words(w, g->results->offsets, r->args[RESULTS]);
  if (g->carries) w = add_words(w, g->carries->offsets, r->args[CARRIES]);
  add_words(w, p->params, r->params);
}

/* Each thread of a launch needs a heap of its own. */
static int64_t choose_most_blocks(const Context *cx, const Plan *p, int threads, int64_t blocks) {
  const Device *d = p->device;
  if (!spills_locals(&p->traits)) return min64(blocks, INT32_MAX);
  int64_t each = threads * p->traits.local_bytes;
  blocks = clamp64(min64(UNIT_HEAP_BYTES * (int64_t)d->units, d->max_buffer) / each, 1, blocks);
  while (blocks > 1 && !device_has_room(cx, d, blocks * each)) blocks /= 2;
  return blocks;
}

static bool launch_pieces(Context *cx, Pace *pace, const Grid *g, int threads, int64_t units,
                          int64_t per_block) {
  const KernelKey *r = &g->kernel->key;
  Plan *p = pace->plan;
  uint64_t words[MAX_WORDS];
  fill_words(p, g, words);
  Launch launch = {.name = g->skeleton->name,
                   .threads = threads,
                   .buffers = p->buffers,
                   .buffer_count = p->buffer_count,
                   .words = words,
                   .word_count = r->spill == NO_BUFFER ? r->words : 1};
  for (int64_t done = 0; done < pace->blocks; done += launch.blocks) {
    if (done && !pace_next(cx, pace)) return false;
    launch.blocks = min64(pace->piece, pace->blocks - done);
    words[W_FIRST] = (uint64_t)(done * per_block);
    words[W_END] = (uint64_t)min64(units, (done + launch.blocks) * per_block);
    if (r->spill != NO_BUFFER &&
        !buffer_write(cx, p->buffers[r->spill], 0, words, 8 * (int64_t)r->words))
      return false;
    if (!program_launch(cx, g->kernel->program, &launch)) return false;
  }
  return true;
}

static bool give_memory(Context *cx, Plan *p, int buffer, int64_t bytes) {
  if (buffer == NO_BUFFER) return true;
  p->buffers[buffer] = buffer_new(cx, p->device, bytes);
  return p->buffers[buffer] != NULL;
}

static bool give_heaps(Context *cx, Plan *p, int buffer, int64_t threads) {
  if (give_memory(cx, p, buffer, threads * p->traits.local_bytes)) return true;
  if (cx->out_of_memory)
    context_out_of_memory(
        cx, "the function needs %" PRId64 " bytes in each thread, for its lists and calls: %.800s",
        p->traits.local_bytes, cx->message);
  return false;
}

static void take_memory(Context *cx, Plan *p, int buffer) {
  if (buffer != NO_BUFFER && p->buffers[buffer]) buffer_release(cx, p->buffers[buffer]);
}

static bool raise_flag(Context *cx, const Plan *p, const Flag *flag) {
  Fault fault = {.site = flag->recorded ? flag->recorded : flag->site};
  memcpy(fault.values, flag->values, sizeof fault.values);
  return plan_raise(cx, p, &fault);
}

static double total_work(const Plan *p) {
  return (double)shape_count(&p->domain) * (p->traits.cost + ACCESS_COST);
}

bool grid_is_brief(const Plan *p) {
  return !p->traits.loops && total_work(p) <= pace_work(p->device);
}

/* A kernel that can raise is waited for. */
bool grid_run(Context *cx, Plan *p, Grid *g, int threads, int64_t units, int64_t per_block) {
  const KernelKey *r = &g->kernel->key;
  Flag flag = {0};
  Pace pace = {.plan = p, .kernel = g->kernel, .blocks = ceil_div(units, per_block)};
  pace.most = choose_most_blocks(cx, p, threads, pace.blocks);
  pace.work =
      (total_work(p) + (double)g->cost * (double)shape_count(&p->domain)) / (double)pace.blocks;
  bool ok = give_memory(cx, p, r->flag, sizeof flag) &&
            give_heaps(cx, p, r->locals, pace.most * threads) &&
            give_memory(cx, p, r->spill, 8 * (int64_t)r->words);
  if (r->flag != NO_BUFFER) ok = ok && buffer_write(cx, p->buffers[r->flag], 0, &flag, sizeof flag);
  ok = ok && pace_begin(cx, &pace, g->skeleton->name) &&
       pace_end(cx, &pace, launch_pieces(cx, &pace, g, threads, units, per_block));
  if (r->flag != NO_BUFFER) ok = ok && buffer_read(cx, p->buffers[r->flag], 0, &flag, sizeof flag);
  take_memory(cx, p, r->flag);
  take_memory(cx, p, r->spill);
  take_memory(cx, p, r->locals);
  return ok && (!flag.site || raise_flag(cx, p, &flag));
}

int grid_threads(const Context *cx, int usual, int limit) {
  return 1 << floor_log2(
             clamp64(cx->hints.block_size ? cx->hints.block_size : usual, 1, max64(limit, 1)));
}

int grid_heap_threads(const Context *cx, const Plan *p, int threads) {
  int64_t each = p->traits.local_bytes;
  while (each && threads > 1 &&
         (threads * each > UNIT_HEAP_BYTES || !device_has_room(cx, p->device, threads * each)))
    threads /= 2;
  return threads;
}

int grid_vector(const Plan *p) {
  int widest = 0;
  for (const Stream *s = p->streams; s < p->streams + p->inputs + p->outputs; s++)
    if (s->buffer != NO_BUFFER && s->layout.stride[0] != 0)
      widest = (int)max64(widest, scalar_size(s->type));
  bool light = !p->traits.loops && p->traits.cost < NARROW_COST && widest > 0;
  return light ? (int)max64(ACCESS_BYTES / widest, USUAL_VECTOR) : USUAL_VECTOR;
}
