#include "exec/plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "exec/divisors.h"
#include "exec/ranges.h"
#include "ir/message.h"

enum { MAX_KERNEL_ARGS = MAX_STREAMS + 2 * MAX_WIDTH + MAX_BUFFERS };

/* Most of a plan is never touched, so it takes address space rather than memory. */
static Plan *new_plan(Context *cx) {
  size_t key_bytes =
      sizeof(KernelKey) + sizeof(Ins[2][MAX_CODE]) + sizeof(KernelArg[MAX_KERNEL_ARGS]);
  Plan *p = context_alloc(cx, sizeof *p + key_bytes);
  if (p) p->key = (KernelKey *)(p + 1);
  return p;
}

Plan *plan_begin(Context *cx, Device *device, const Shape *domain) {
  if (!cx->plan) cx->plan = new_plan(cx);
  Plan *p = cx->plan;
  if (!p) return NULL;
  p->device = device;
  p->domain = *domain;
  p->element = (Code){p->room[0], 0, MAX_CODE, false};
  p->combine = (Code){p->room[1], 0, MAX_CODE, false};
  p->order = SEQUENTIAL;
  p->inputs = p->outputs = p->buffer_count = p->param_count = 0;
  p->site_count = 1;
  p->full = p->in_place = p->by_rows = false;
  return p;
}

void plan_close(Context *cx) { free(cx->plan); }

static bool has_room(Plan *p, int count, int limit) {
  p->full |= count == limit;
  return count < limit;
}

int plan_buffer_from(Plan *p, Buffer *buffer, Scalar type, int first) {
  for (int k = first; k < p->buffer_count; k++)
    if (p->buffers[k] == buffer && p->buffer_types[k] == type) return k;
  if (!has_room(p, p->buffer_count, MAX_BUFFERS)) return 0;
  p->buffers[p->buffer_count] = buffer;
  p->buffer_types[p->buffer_count] = type;
  return p->buffer_count++;
}

int plan_buffer(Plan *p, Buffer *buffer, Scalar type) {
  return plan_buffer_from(p, buffer, type, 0);
}

int plan_input(Plan *p, Scalar type, int buffer, const Layout *layout) {
  for (int k = 0; k < p->inputs; k++)
    if (p->streams[k].buffer == buffer && layout_equal(&p->domain, &p->streams[k].layout, layout))
      return k;
  if (!has_room(p, p->inputs, MAX_STREAMS)) return 0;
  p->streams[p->inputs] = (Stream){type, buffer, *layout};
  return p->inputs++;
}

void plan_output(Plan *p, Scalar type, int buffer, const Layout *layout) {
  if (has_room(p, p->inputs + p->outputs, MAX_STREAMS))
    p->streams[p->inputs + p->outputs++] = (Stream){type, buffer, *layout};
}

int plan_param(Plan *p, Word w) {
  if (!has_room(p, p->param_count, MAX_PARAMS)) return 0;
  p->params[p->param_count] = w.u;
  p->param_sources[p->param_count] = NULL;
  return p->param_count++;
}

int plan_field(Plan *p, const int64_t *field) {
  for (int k = p->param_count - 1; k >= 0; k--)
    if (p->param_sources[k] == field && p->params[k] == (uint64_t)*field) return k;
  int k = plan_param(p, (Word){.i = *field});
  p->param_sources[k] = field;
  return k;
}

int plan_site(Plan *p, ErrorSite site) {
  if (!has_room(p, p->site_count, COUNT_OF(p->sites))) return 0;
  p->sites[p->site_count] = site;
  return p->site_count++;
}

/* Lists the types of the values that a site carries. Gives 0 if it is not in this routine. */
static int find_details(const Code *code, int site, Scalar *types) {
  for (const Ins *ins = code->at; ins < code->at + code->count; ins++) {
    if (ins->op != OP_CHECK || ins->n != site) continue;
    int count = check_details(ins);
    for (int k = 0; k < count; k++) types[k] = ins[k - count].type;
    return count;
  }
  return 0;
}

bool plan_raise(Context *cx, const Plan *p, const Fault *fault) {
  const ErrorSite *site = &p->sites[fault->site];
  Scalar types[MAX_CHECK_VALUES];
  Text t = {0};
  int count = find_details(&p->element, fault->site, types);
  if (!count) count = find_details(&p->combine, fault->site, types);
  message_format(&t, site->message, types, fault->values, count);
  if (site->dimension)
    text_format(&t, ": %" PRId64 " is not in %" PRId64 "..%" PRId64,
                fault->values[0].i + 1 + site->shift, 1 + site->shift, site->size + site->shift);
  if (site->dimension > 0) text_format(&t, ", in dimension %d", site->dimension);
  if (text_check(cx, &t)) context_error(cx, "%s", t.at);
  text_free(&t);
  return false;
}

static void drop_unread_streams(Plan *p) {
  int *place = memset(p->scratch, 0, (size_t)p->inputs * sizeof(int)), kept = 0;
  Ins *first = p->element.at, *end = first + p->element.count;
  for (const Ins *ins = first; ins < end; ins++)
    if (ins->op == OP_INPUT) place[ins->n] = 1;
  for (int k = 0; k < p->inputs; k++) {
    if (!place[k]) continue;
    if (k != kept) p->streams[kept] = p->streams[k];
    place[k] = kept++;
  }
  for (Ins *ins = first; ins < end && kept < p->inputs; ins++)
    if (ins->op == OP_INPUT) ins->n = (uint16_t)place[ins->n];
  p->inputs = kept;
}

bool plan_check(Context *cx, const Plan *p) {
  if (!p->full && !p->element.full && !p->combine.full) return true;
  return fail(cx,
              "the expression is too large for one kernel, which takes %d instructions, %d arrays "
              "and %d views; store a part of it with :eval() or :copy()",
              MAX_CODE, MAX_BUFFERS, MAX_STREAMS);
}

static bool check_device(Context *cx, const Plan *p) {
  const Device *d = p->device;
  if (p->traits.uses_f64 && !d->target.f64)
    return fail(
        cx, "%s has no f64; use arrays of dtype \"f32\", and give functions precision = \"f32\"",
        d->id);
  if (p->traits.uses_atomic64 && !d->target.atomic64)
    return fail(cx, "%s has no 64-bit atomics; use an array of a 32-bit dtype", d->id);
  return true;
}

bool plan_finish(Context *cx, Plan *p) {
  if (!plan_check(cx, p)) return false;
  code_prune(&p->element, p->scratch);
  drop_unread_streams(p);
  if (is_cpu(p->device)) ranges_narrow(p);
  divisors_prepare(p);
  Traits a = code_traits(p->element.at, p->element.count),
         b = code_traits(p->combine.at, p->combine.count);
  p->traits = (Traits){.cost = a.cost + b.cost,
                       .raises = a.raises || b.raises,
                       .loops = a.loops || b.loops,
                       .uses_f64 = a.uses_f64 || b.uses_f64,
                       .uses_atomic64 = a.uses_atomic64,
                       .details = a.details || b.details,
                       .local_bytes = max64(a.local_bytes, b.local_bytes)};
  return check_device(cx, p);
}

void plan_swap(Plan *p, int a, int b) {
  int64_t size = p->domain.size[a];
  p->domain.size[a] = p->domain.size[b];
  p->domain.size[b] = size;
  for (Stream *s = p->streams; s < p->streams + p->inputs + p->outputs; s++) {
    int64_t stride = s->layout.stride[a];
    s->layout.stride[a] = s->layout.stride[b];
    s->layout.stride[b] = stride;
  }
}

void plan_orient(Plan *p) {
  if (!p->outputs) return;
  const int64_t *stride = p->streams[p->inputs].layout.stride;
  for (int next = 1; next < p->domain.rank; next++)
    for (int d = next; d > 0 && llabs(stride[d]) < llabs(stride[d - 1]); d--)
      plan_swap(p, d - 1, d);
}

bool plan_merge(Context *cx, Plan *p) {
  Layout *layouts[MAX_STREAMS];
  for (int k = 0; k < p->inputs + p->outputs; k++) layouts[k] = &p->streams[k].layout;
  layouts_merge(&p->domain, layouts, p->inputs + p->outputs);
  return plan_check(cx, p);
}

static void add_arg(KernelKey *r, List list, Scalar type, StrideClass stride, int buffer,
                    int64_t gap) {
  *(KernelArg *)key_args(r, LISTS) =
      (KernelArg){(uint8_t)type, (uint8_t)stride, (uint8_t)buffer, (int8_t)gap};
  r->args[list]++;
}

void key_add(KernelKey *r, List list, Scalar type, int buffer) {
  add_arg(r, list, type, CONTIGUOUS, buffer, 0);
}

/* Other gaps follow from sizes and indices, and would each need a kernel. */
static bool within_struct(const Plan *p, const Stream *a, const Stream *b) {
  int64_t gap = llabs(a->layout.offset - b->layout.offset);
  return a->buffer != NO_BUFFER && p->buffers[a->buffer] == p->buffers[b->buffer] &&
         a->type == b->type && gap <= INT8_MAX &&
         gap * scalar_size(a->type) < p->buffers[a->buffer]->struct_size &&
         !memcmp(a->layout.stride, b->layout.stride, (size_t)p->domain.rank * sizeof(int64_t));
}

/* The first stream that a strided one can go beside; or else itself. */
static const Stream *find_leader(const Plan *p, const KernelKey *r, const Stream *s) {
  if (!is_cpu(p->device) || s->buffer == NO_BUFFER || !p->buffers[s->buffer]->struct_size) return s;
  for (int k = 0; k < s - p->streams; k++)
    if (key_args(r, INPUTS)[k].stride == STRIDED && within_struct(p, &p->streams[k], s))
      return &p->streams[k];
  return s;
}

/* A CPU leaf gets each stream's memory with the stream,
   so there the buffer's number is left out. */
static void list_streams(const Plan *p, KernelKey *r) {
  for (int k = 0; k < p->inputs + p->outputs; k++) {
    const Stream *s = &p->streams[k], *leader = find_leader(p, r, s);
    int64_t step = s->layout.stride[0];
    List list = k < p->inputs ? INPUTS : OUTPUTS;
    StrideClass stride = step == 1 ? CONTIGUOUS : step == 0 ? CONSTANT : STRIDED;
    bool numbered = !is_cpu(p->device) || (k < p->inputs && s->buffer == NO_BUFFER);
    if (leader == s) add_arg(r, list, s->type, stride, numbered ? s->buffer : 0, 0);
    else
      add_arg(r, list, s->type, BESIDE, (int)(leader - p->streams),
              s->layout.offset - leader->layout.offset);
  }
}

KernelKey *plan_key(Plan *p, const Skeleton *skeleton, bool element, bool combine) {
  KernelKey *r = p->key;
  *r = (KernelKey){.skeleton = skeleton,
                   .element = element ? p->element.count : 0,
                   .combine = combine ? p->combine.count : 0};
  r->order = (uint16_t)(combine ? p->order : SEQUENTIAL);
  memcpy((Ins *)key_element(r), p->element.at, (size_t)r->element * sizeof(Ins));
  memcpy((Ins *)key_combine(r), p->combine.at, (size_t)r->combine * sizeof(Ins));
  if (element) list_streams(p, r);
  return r;
}

void plan_list_buffers(const Plan *p, KernelKey *r, int count) {
  for (int k = 0; k < count; k++) key_add(r, BUFFERS, p->buffer_types[k], k);
}
