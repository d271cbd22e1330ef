/*
** Compaction on the CPU. One pass turns the mask into bits and counts what each span keeps. Another
** packs the elements where those counts put them. If the bits would take too much memory they are
** not kept, and the second pass computes the mask again.
*/
#include "array/lower.h"
#include "exec/job.h"
#include "ops/select/mask.h"

/* A step is short enough for its tile to stay in the first cache. */
enum { SPAN = 1 << 14, STEP = 2048, MAX_WORDS = 1 << 22 };

typedef struct Spans {
  int64_t count, length; /* elements in all, and in a span, which has whole words */
  int64_t *starts;       /* in the result, of each span and of the end */
  uint64_t *words;       /* of the whole mask, or NULL */
  const Array *counter;  /* the elements, if they are consecutive integers and need no fetching */
  const Array *out;
} Spans;

static int64_t span_end(const Spans *s, int64_t span) {
  return min64((span + 1) * s->length, s->count);
}

static void count_spans(Worker *w, const void *arg, int64_t span, int64_t last) {
  const Spans *s = arg;
  uint64_t own[STEP / WORD_BITS];
  for (; span < last; span++) {
    int64_t kept = 0, end = span_end(s, span);
    for (int64_t i = span * s->length, n; i < end; i += n) {
      n = min64(STEP, end - i);
      Planes flags = worker_fetch(w, i, n, 1, n);
      if (worker_stopped(w)) return;
      kept += flags_gather((const uint8_t *)flags.base[0] + flags.at, n,
                           s->words ? s->words + i / WORD_BITS : own);
    }
    s->starts[span + 1] = kept;
  }
}

static bool keeps_any(const uint64_t *words, int64_t n) {
  for (int64_t i = 0; i < n; i += WORD_BITS)
    if (words[i / WORD_BITS]) return true;
  return false;
}

/* Packs `n` elements from `first` to place `at` of the result, and gives how many it kept. */
static int64_t pack_step(Worker *w, const Spans *s, int64_t first, int64_t n, int64_t at,
                         int64_t room) {
  const Type *type = s->out->type;
  uint64_t own[STEP / WORD_BITS];
  CompactRun p = {.words = s->words ? s->words + first / WORD_BITS : own, .n = n, .room = room};
  if (s->words && !keeps_any(p.words, n)) return 0;
  Planes some = s->counter ? (Planes){0} : worker_fetch(w, first, n, 1, n);
  if (worker_stopped(w)) return 0;
  if (!s->words) flags_gather((const uint8_t *)some.base[type->width] + some.at, n, own);
  int64_t kept = 0;
  for (int k = 0; k < type->width; k++) {
    p.size = scalar_size(type->scalars[k]);
    p.to = (char *)array_memory(s->out, k) + at * p.size;
    if (s->counter) p.origin = s->counter->layout.offset + first;
    else p.from = (const char *)some.base[k] + some.at * p.size;
    kept = flags_pack(&p);
  }
  return kept;
}

/* A span ends with the last element that it keeps. */
static void pack_spans(Worker *w, const void *arg, int64_t span, int64_t last) {
  const Spans *s = arg;
  for (; span < last && !worker_stopped(w); span++) {
    int64_t at = s->starts[span], full = s->starts[span + 1], end = span_end(s, span);
    for (int64_t i = span * s->length; i < end && at < full; i += STEP)
      at += pack_step(w, s, i, min64(STEP, end - i), at, full - at);
  }
}

static bool run(Context *cx, Device *device, const Array *x, const char *name, Work *work,
                const Spans *s) {
  Job job;
  Plan *p = lower_elements(cx, device, x, NULL);
  return p && job_open(cx, p, &job) && job_run(&job, name, work, s, ceil_div(s->count, s->length));
}

static bool is_counter(const Array *x) {
  return !x->storage->buffer && !x->storage->node && layout_is_dense(&x->shape, &x->layout);
}

Array *cpu_compact(Context *cx, const Compaction *compaction) {
  Spans s = {.count = array_count(compaction->mask)};
  s.length = cx->hints.block_size ? min64(cx->hints.block_size, s.count)
                                  : clamp64(s.count / 64, STEP, SPAN);
  s.length = round_up(s.length, WORD_BITS);
  int64_t spans = ceil_div(s.count, s.length), words = ceil_div(s.count, WORD_BITS);
  if (words > MAX_WORDS || !device_has_room(cx, compaction->device, 2 * words * 8)) words = 0;
  const Array *tables =
      array_new(cx, compaction->device, type_of(I64), &(Shape){1, {spans + 1 + words}});
  if (!tables) return NULL;
  s.starts = array_memory(tables, 0);
  s.words = words ? (uint64_t *)s.starts + spans + 1 : NULL;
  s.counter = words && is_counter(compaction->elements) ? compaction->elements : NULL;
  if (!run(cx, compaction->device, compaction->mask, "count", count_spans, &s)) return NULL;
  s.starts[0] = 0;
  for (int64_t k = 0; k < spans; k++) s.starts[k + 1] += s.starts[k];
  Array *out = array_new(cx, compaction->device, compaction->type, &(Shape){1, {s.starts[spans]}});
  s.out = out;
  if (!out || array_count(out) == 0) return out;
  /* With a counter nothing is fetched, so the mask's kernel spares the making of another. */
  const Array *fetched = s.counter ? compaction->mask
                         : words   ? compaction->elements
                                   : compaction->entries;
  return run(cx, compaction->device, fetched, "compact", pack_spans, &s) ? out : NULL;
}
