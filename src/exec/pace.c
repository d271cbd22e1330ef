/*
** With no loop, a kernel's time follows from its cost, and the pieces are just queued. A loop's
** time can only be measured: the first piece is small, and each is timed to size the next. The
** kernel remembers that rate for as long as its parameters keep their magnitudes, so that a
** statement which is repeated waits only the first time.
*/
#include "exec/pace.h"

#include "base/watch.h"

#define PIECE_SECONDS 0.0625

/* Additions that a compute unit does in a second, if it is a slow one and they are of f64. */
#define UNIT_RATE 4e9

enum {
  GROWTH = 8,       /* from one timed piece to the next, as later elements may be slower */
  LOOP_BLOCKS = 128 /* for each unit, in a piece with a loop: the data may have changed its rate */
};

double pace_work(const Device *d) { return PIECE_SECONDS * UNIT_RATE * d->units; }

static uint64_t add_magnitudes(uint64_t digest, const Plan *p, const Code *code) {
  for (const Ins *ins = code->at; ins < code->at + code->count; ins++) {
    if (ins->op != OP_PARAM) continue;
    Word w = {p->params[ins->n]};
    int magnitude = floor_log2((w.i < 0 ? ~w.i : w.i) | 1);
    if (is_float(ins->type))
      magnitude = (int)(ins->type == F32 ? w.u >> 25 & 0x3F : w.u >> 54 & 0x1FF);
    digest = digest * 1000003 + (uint64_t)magnitude;
  }
  return digest;
}

/* All that may change the time of a block, but for the elements themselves. */
static uint64_t circumstances(const Pace *pace) {
  const Plan *p = pace->plan;
  uint64_t digest = 1 + (uint64_t)floor_log2(ceil_div(shape_count(&p->domain), pace->blocks));
  return add_magnitudes(add_magnitudes(digest, p, &p->element), p, &p->combine);
}

/* Whole blocks for each unit. Fewer than one would take as long. */
static void size_piece(Pace *pace, int64_t limit) {
  int64_t units = pace->plan->device->units, most = min64(limit, pace->most);
  double fitting = pace->block_seconds > 0 ? PIECE_SECONDS / pace->block_seconds : 0;
  pace->piece =
      fitting < (double)most ? min64(max64((int64_t)fitting / units, 1) * units, most) : most;
}

static bool start_timing(Context *cx, Pace *pace) {
  pace->timing = true;
  if (!device_wait(cx, pace->plan->device)) return false;
  pace->since = clock_now();
  return true;
}

bool pace_begin(Context *cx, Pace *pace, const char *name) {
  const Plan *p = pace->plan;
  const Kernel *kernel = pace->kernel;
  pace->block_seconds = pace->work / (UNIT_RATE * p->device->units);
  if (p->traits.loops) {
    pace->most = min64(pace->most, LOOP_BLOCKS * (int64_t)p->device->units);
    pace->block_seconds = kernel->measured_in == circumstances(pace) ? kernel->block_seconds : 0;
  }
  size_piece(pace, pace->blocks);
  if (pace->block_seconds == 0 && pace->piece < pace->blocks && !start_timing(cx, pace))
    return false;
  if (!(p->in_place ? watch_hold(cx) : watch_check(cx))) return false;
  watch_begin(cx, name, (double)pace->blocks);
  return true;
}

static void take_time(Pace *pace) {
  double now = clock_now();
  pace->kernel->block_seconds = pace->block_seconds = (now - pace->since) / (double)pace->piece;
  pace->kernel->measured_in = circumstances(pace);
  pace->since = now;
  size_piece(pace, GROWTH * pace->piece);
}

/* If a host may interrupt, little more than one piece's time is ever queued. */
bool pace_next(Context *cx, Pace *pace) {
  int64_t done = pace->piece;
  pace->queued += (double)done * pace->block_seconds;
  if (pace->timing || (cx->watch.watched && pace->queued >= PIECE_SECONDS / 2)) {
    if (!device_wait(cx, pace->plan->device)) return false;
    pace->queued = 0;
  }
  if (pace->timing) take_time(pace);
  return watch_advance(cx, 0, done);
}

bool pace_end(Context *cx, const Pace *pace, bool ok) {
  ok = watch_end(cx) && ok;
  return pace->plan->in_place ? watch_release(cx, ok) : ok;
}
