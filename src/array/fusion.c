/*
** A lazy value is computed inside each kernel that reads it. That is free the first time, and waste
** after that. So a value is stored where the work that this saves is more than a pass through
** memory, and where a kernel, or what it keeps alive, would grow without bound.
**
** The question comes up when a node takes the value as an operand, and when a kernel is about to
** compute it. The answer goes by what has happened to the value so far, and by its Outlook.
*/
#include "array/fusion.h"

#include <math.h>

#include "array/lower.h"
#include "array/write.h"
#include "ir/typed.h"

enum {
  LONG_SIZE = 400, /* instructions, past which compiling takes noticeably longer */
  LONG_STREAMS = 32,
  MAX_SIZE = 8192, /* for what is too large to store; a kernel can take a few such */
  MAX_FUSED_STREAMS = 100,
  MAX_DEPTH = 300,
  MAX_COST = 1 << 24,
  HUGE_BYTES = 1 << 28, /* more than this is not stored unasked, if it is made from little */
  MANY_READS = 3,
  MAX_VICTIMS = 16
};

/* Costs are in additions. */
enum {
  READ_COST = 2,   /* of an element of a stream */
  STORE_COST = 10, /* of writing an element and reading it back */
  STAGE_COST = 20, /* likewise, beside computing it again from neighbours that are in the cache */
  STEP_COST = 32,  /* of a loop's state, past which fusing more iterations gains nothing */
  LAUNCH_COST = 4096
};

/* Stored elements that a value may keep alive, for each of its own and in any case. The first pair
   is for buffers that nothing else reaches, and the second for any. */
enum { STRANDED_FACTOR = 3, STRANDED_FLOOR = 512, PIN_FACTOR = 12, PIN_FLOOR = 1 << 23 };

/* A loop's state is stored once it has gathered so many arrays. Were that left to the collector's
   timing, each run would bring kernels of new lengths. */
enum { GATHERED_ARRAYS = 6 };

/* What is about to be done with a lazy storage. */
typedef struct StorageUse {
  Device *device;
  double elements;                   /* that a kernel is about to compute */
  bool beside_state;                 /* and that kernel stores a loop's state */
  bool overweight, lengthy, pinning; /* it is a large part of a new node that is so */
} StorageUse;

static bool is_storable(const Storage *storage) {
  return storage && storage->node && !storage->node->live && !storage->source;
}

static bool is_huge(const Context *cx, const Storage *storage, const Device *d) {
  double bytes = (double)storage->count * type_size(storage->type),
         limit = (double)cx->settings.memory_limit;
  if (bytes > (double)d->memory / 4 || (limit > 0 && bytes > (limit - (double)d->usage.live) / 2))
    return true;
  return bytes > HUGE_BYTES && storage->node->weight.pinned < (double)storage->count / 4;
}

/* Streams that repeat or overlap come from the cache, and count as no more than what they cover. */
static double element_cost(const Node *n) {
  double covered = ceil(n->weight.pinned / (double)max64(n->storage->count, 1) - 0.5);
  return n->weight.cost + READ_COST * fmin(n->weight.streams, covered);
}

/* Whether the work that it has taken, and is about to take, would have paid for storing it. What
   costs little more than reading never does, and a middling value does after several uses. One that
   reads a small part of its inputs may well take a cache line for each element. */
static bool has_been_wasteful(const Storage *storage, const StorageUse *use) {
  enum { TRIFLE = 2 * READ_COST };
  const Node *n = storage->node;
  double count = (double)storage->count;
  if (use->elements == 0 || n->computed == 0 || n->computed + use->elements <= 1.5 * count)
    return false;
  bool scattered = n->weight.pinned > 4 * count * n->weight.streams;
  double cost = element_cost(n) + (scattered ? 2 * READ_COST : 0);
  return use->elements < count / 2 ||
         fmax(n->computed / count, 1) * (cost - TRIFLE) > STORE_COST - TRIFLE;
}

/* Masks and bytes take little to store, and many reads share the cost. */
static bool is_needed_again(const Storage *storage, const StorageUse *use) {
  const Node *n = storage->node;
  bool repays = type_size(storage->type) == 1 || n->outlook.reads >= MANY_READS;
  int cost = repays ? STORE_COST / 2 + 1 : STORE_COST;
  return n->outlook.reads > 0 && use->elements > (double)storage->count / 2 &&
         (n->outlook.carried || element_cost(n) > cost);
}

static bool is_forked(const Node *n) { return n->outlook.carried && n->consumers > 1; }

static bool is_forked_state(const Node *n) {
  return is_forked(n) &&
         (element_cost(n) > STEP_COST || (n->computed > 0 && element_cost(n) > STORE_COST));
}

/* State in a table, that one value of this step has read, is likely to be read by the next step. */
static bool is_other_state(const Node *n, const StorageUse *use) {
  return use->beside_state && n->outlook.reads < 0 && n->consumers == 1 && n->computed == 0 &&
         element_cost(n) > STORE_COST;
}

/* Every store-or-fuse rule. */
static const char *reason_to_store(const Context *cx, const Storage *storage,
                                   const StorageUse *use) {
  const Node *n = storage->node;
  const char *reason = NULL;
  if (use->overweight) return "the expression was too large for one kernel";
  if (n->unstorable || cx->settings.fusion == FUSE_EVERYTHING) return NULL;
  if (cx->settings.fusion == FUSE_NOTHING) reason = "fusion is off";
  else if (use->lengthy) reason = "the expression had grown long";
  else if (use->pinning) reason = "it kept too many arrays alive";
  else if (n->claimed > 1.5 * (double)storage->count)
    reason = "its elements are each read several times";
  else if (is_forked_state(n) || is_other_state(n, use)) reason = "it is carried from step to step";
  else if (is_needed_again(storage, use)) reason = "the program reads it again later";
  else if (has_been_wasteful(storage, use)) reason = "it is costly, and had been computed before";
  return reason && use->device && is_huge(cx, storage, use->device) ? NULL : reason;
}

/* The last value that holds it may be stored along with it, and let go. */
bool fusion_store(Context *cx, Storage *storage, Device *device, const char *reason) {
  storage->refs++;
  if (storage_store(cx, storage, storage->device ? storage->device : device))
    storage->reason = reason;
  else if (!cx->watch.stopped) storage->node->unstorable = true;
  storage_release(cx, storage);
  return !cx->watch.stopped;
}

static Weight weight_of(const Array *x) {
  if (!x->storage) return (Weight){.size = 1};
  if (x->storage->node) return x->storage->node->weight;
  int width = x->type->width;
  return (Weight){.size = width,
                  .streams = width,
                  .pinned = holds_nothing(x->storage) ? 0 : (double)x->storage->count * width};
}

/* Whether its operator may take anything from one instruction to hundreds. */
static bool is_compound(const Node *n) {
  if (n->op == OP_POW || n->op == OP_GAMMA) return true;
  bool is_linear = n->op == OP_ADD || n->op == OP_SUB || op_info[n->op].rule == CONVERTING;
  for (int k = 0; k < n->arity && !is_linear; k++)
    if (is_complex(n->operands[k].array.type)) return true;
  return false;
}

/* This builds the operator in code that is thrown away. */
static Weight weigh_operator(const Node *n) {
  Ins room[TYPED_ROOM];
  Code code = {room, 0, TYPED_ROOM, false};
  int inputs[3 * 2], results[2], count = 0;
  for (int k = 0; k < n->arity; k++) {
    const Type *type = n->operands[k].array.type;
    for (int j = 0; j < type->width; j++, count++)
      inputs[count] = code_form(&code, OP_INPUT, type->scalars[j], count, 0, 0);
  }
  node_operate(&code, n, n->storage->type, inputs, results);
  return (Weight){.size = code.count - count, .cost = code_traits(room, code.count).cost};
}

/* Of a node, without its operands. */
static Weight own_weight(const Node *n) {
  if (n->function) return (Weight){.size = n->function->count, .cost = n->function->traits.cost};
  return is_compound(n) ? weigh_operator(n) : (Weight){.size = 1, .cost = op_cost(n->op)};
}

static Weight estimate(const Node *n, Weight own) {
  Weight w = own;
  for (int k = 0; k < n->count; k++) {
    Weight part = weight_of(&n->operands[k].array);
    w.size += part.size;
    w.streams += part.streams;
    w.depth = part.depth > w.depth ? part.depth : w.depth;
    w.cost = (int)min64(w.cost + part.cost, MAX_COST);
    w.pinned += part.pinned;
  }
  w.depth++;
  return w;
}

/* The limits that a node passes, by what its operands bring. */
static StorageUse find_excess(const Storage *storage, int own_size) {
  const Node *n = storage->node;
  const Weight *w = &n->weight;
  int carried = w->size - own_size;
  StorageUse use = {.overweight = carried > MAX_SIZE || w->streams > MAX_FUSED_STREAMS + n->count ||
                                  w->depth > MAX_DEPTH};
  use.lengthy = carried > LONG_SIZE || w->streams > LONG_STREAMS;
  use.pinning = w->pinned > PIN_FLOOR &&
                w->pinned > PIN_FACTOR * (double)storage->count * storage->type->width &&
                w->depth > 2;
  return use;
}

static bool weigh_again(Context *cx, Storage *storage) {
  Node *n = storage->node;
  Array whole = {.storage = storage, .type = storage->type, .shape = n->shape};
  whole.layout = layout_dense(&n->shape);
  return lower_weigh(cx, &whole, &n->weight);
}

static bool is_loop_state(const Node *n) { return n->outlook.carried && n->outlook.reads > 0; }

/* Its variable has gone on to a later step, though the collector may not have found its handle. */
static bool is_past_state(const Node *n) {
  return n->outlook.carried && n->outlook.reads == 0 && n->computed == 0;
}

static bool has_gathered_arrays(const Storage *storage) {
  const Node *n = storage->node;
  int scalars = GATHERED_ARRAYS * storage->type->width;
  return is_loop_state(n) && n->weight.streams > scalars &&
         n->weight.pinned > scalars * (double)storage->count;
}

/* The share of a claim that a read through a view makes. It is less for a cheap value: r reads pass
   the limit once r - 1 computations cost STAGE_COST. An estimate may count parts that have been
   stored since, so where much is at stake the value is weighed again. */
static double view_share(Context *cx, Storage *storage) {
  Node *n = storage->node;
  if (n->weight.cost + n->weight.streams > STAGE_COST / 2 && storage->count > LAUNCH_COST &&
      !weigh_again(cx, storage))
    return 1;
  double cost = n->weight.cost + n->weight.streams;
  return fmin(1, 1.5 * cost / (cost + STAGE_COST));
}

/* Reads at the same index are shared within a kernel, and claim nothing. */
static double reads(Context *cx, const Storage *reader, int k) {
  const Node *n = reader->node;
  const Array *x = &n->operands[k].array;
  if (k >= n->arity) return (double)reader->count * (n->function->traits.loops ? LAUNCH_COST : 2);
  if (reader->count == x->storage->count && layout_is_dense(&x->shape, &x->layout)) return 0;
  return (double)reader->count * view_share(cx, x->storage);
}

static bool is_large_part(const Node *n, const Weight *part, const Weight *whole) {
  return part->depth + 1 >= whole->depth || part->size * 2 * n->count >= whole->size;
}

static bool admit_operand(Context *cx, const Storage *reader, int k, const StorageUse *whole) {
  const Node *n = reader->node;
  Storage *storage = n->operands[k].array.storage;
  StorageUse use = is_large_part(n, &storage->node->weight, &n->weight) ? *whole : (StorageUse){0};
  use.pinning |=
      has_gathered_arrays(storage) && weigh_again(cx, storage) && has_gathered_arrays(storage);
  storage->node->claimed += reads(cx, reader, k);
  storage->node->consumers++;
  if (!reason_to_store(cx, storage, &use)) return true;
  use.device = reader->device ? reader->device : device_default(cx);
  const char *reason = use.device ? reason_to_store(cx, storage, &use) : NULL;
  if (reason && !fusion_store(cx, storage, use.device, reason)) return false;
  return !use.overweight || !storage->node;
}

/* Estimates count a shared operand each time, so a value is weighed exactly before it is judged. */
bool fusion_admit(Context *cx, const Array *x) {
  Node *n = x->storage->node;
  bool stored = false;
  Weight own = own_weight(n);
  n->weight = estimate(n, own);
  StorageUse use = find_excess(x->storage, own.size);
  if ((use.overweight || use.lengthy || use.pinning) && !n->live) {
    if (!lower_weigh(cx, x, &n->weight)) return false;
    use = find_excess(x->storage, own.size);
  }
  for (int k = 0; k < n->count; k++) {
    if (!is_storable(n->operands[k].array.storage)) continue;
    if (!admit_operand(cx, x->storage, k, &use)) return false;
    stored |= !n->operands[k].array.storage->node;
  }
  if (stored) n->weight = estimate(n, own);
  if (!n->live || n->weight.depth <= MAX_DEPTH + MAX_DIMS)
    return n->weight.size <= MAX_CODE ||
           fail(cx, "the expression is too large; store a part of it with :copy()");
  return fail(cx, "views and mapped arrays nest more than %d deep; store one with :copy()",
              MAX_DEPTH);
}

/* The values under a kernel that should be stored first. */
typedef struct Survey {
  Context *cx;
  StorageUse use;
  int count;
  Storage *victims[MAX_VICTIMS];
  Siblings *siblings; /* those that the kernel can store as it goes, if it is storing a value */
} Survey;

static StorageUse use_of(const Survey *s, const Storage *storage) {
  double count = (double)storage->count;
  return (StorageUse){s->use.device, .elements = s->use.elements < count ? s->use.elements : count};
}

static void survey_operands(Survey *s, const Node *n);

/* A value that is only read index for index can be another output of the kernel. */
static bool join_siblings(Siblings *b, Storage *storage) {
  const Node *n = storage->node;
  if (!b || b->count == MAX_SIBLINGS || n->claimed > 0 || is_tuple(storage->type) ||
      is_tuple(b->storages[0]->type) || !shape_equal(&n->shape, &b->storages[0]->node->shape))
    return false;
  b->storages[b->count++] = storage;
  storage->refs++;
  return true;
}

/* Whether its one reader, which is being stored, is likely to be why it was computed before. */
static bool served_one_reader(const Node *n) {
  return n->consumers == 1 && n->computed > 0 && n->outlook.reads <= 0 && !n->outlook.carried;
}

/* A small part is charged for its launch too, so that reading one element at a time soon stores
   all. */
static void survey(Survey *s, Storage *storage) {
  Node *n = storage->node;
  n->walk = s->cx->walks;
  StorageUse use = use_of(s, storage);
  bool ends = /* with what is stored */
      s->siblings && (storage->refs == 1 || is_past_state(n) || served_one_reader(n));
  use.beside_state = s->siblings && is_forked(s->siblings->storages[0]->node);
  if (!ends && is_storable(storage) && s->count < MAX_VICTIMS &&
      reason_to_store(s->cx, storage, &use) && !join_siblings(s->siblings, storage)) {
    s->victims[s->count++] = storage;
    storage->refs++;
    return;
  }
  bool is_small_part = 2 * use.elements < (double)storage->count;
  n->computed +=
      is_small_part
          ? (use.elements * max64(n->weight.cost - STORE_COST, 0) + LAUNCH_COST) / STORE_COST
          : use.elements;
  survey_operands(s, n);
}

static void survey_operands(Survey *s, const Node *n) {
  for (int k = 0; k < n->count; k++) {
    Storage *storage = n->operands[k].array.storage;
    if (storage && storage->node && storage->node->walk != s->cx->walks) survey(s, storage);
  }
}

/* Storing one victim may store another, or leave it with no use. */
static void store_victims(Survey *s) {
  for (int k = 0; k < s->count; k++) {
    Storage *storage = s->victims[k];
    if (storage->refs > 1 && storage->node) {
      StorageUse use = use_of(s, storage);
      const char *reason = reason_to_store(s->cx, storage, &use);
      if (reason) fusion_store(s->cx, storage, s->use.device, reason);
    }
    storage_release(s->cx, storage);
  }
}

static void begin_survey(Survey *s, Context *cx, Device *device, int64_t elements) {
  s->cx = cx;
  s->use = (StorageUse){device, .elements = (double)elements};
  s->count = 0;
  s->siblings = NULL;
  cx->walks++;
}

void fusion_settle(Context *cx, const Array *x, Device *device) {
  if (!x->storage || !x->storage->node) return;
  Survey s;
  begin_survey(&s, cx, device, array_count(x));
  survey(&s, x->storage);
  store_victims(&s);
}

/* Whether the survey has met one of its nearer parts. */
static bool shares_part(const Context *cx, const Node *n, int depth) {
  for (int k = 0; k < n->count && depth > 0; k++) {
    const Storage *storage = n->operands[k].array.storage;
    const Node *part = storage ? storage->node : NULL;
    if (part && (part->walk == cx->walks || shares_part(cx, part, depth - 1))) return true;
  }
  return false;
}

/* A loop's other variables are stored along with one, so that their common parts need not be. */
static void join_other_states(Survey *s) {
  enum { NEAR = 3 };
  const Storage *first = s->siblings->storages[0];
  for (int k = 0; k < LOOP_STATES && is_forked(first->node); k++) {
    Node *n = s->cx->states[k];
    if (!n || n->walk == s->cx->walks || !is_loop_state(n) || n->unstorable ||
        n->storage->device != first->device || is_huge(s->cx, n->storage, s->use.device) ||
        !shares_part(s->cx, n, NEAR) || !join_siblings(s->siblings, n->storage))
      continue;
    n->walk = s->cx->walks;
    survey_operands(s, n);
  }
}

/* Another state may lead back to the first value, which must stay lazy meanwhile. */
void fusion_settle_siblings(Context *cx, Siblings *siblings, Device *device) {
  Node *first = siblings->storages[0]->node;
  bool unstorable = first->unstorable;
  Survey s;
  begin_survey(&s, cx, device, siblings->storages[0]->count);
  s.siblings = siblings;
  first->walk = cx->walks;
  first->unstorable = true;
  survey_operands(&s, first);
  join_other_states(&s);
  store_victims(&s);
  first->unstorable = unstorable;
  int kept = 1;
  for (int k = 1; k < siblings->count; k++) {
    Storage *storage = siblings->storages[k];
    if (storage->refs > 1 && storage->node) siblings->storages[kept++] = storage;
    else storage_release(cx, storage);
  }
  siblings->count = kept;
}

static bool is_out_of_proportion(double elements, const Storage *storage) {
  int factor = is_loop_state(storage->node) ? PIN_FACTOR : STRANDED_FACTOR;
  return elements > factor * (double)storage->count * storage->type->width + STRANDED_FLOOR;
}

static void list_state(Context *cx, Node *n) {
  int k = 0;
  while (k < LOOP_STATES && cx->states[k] && is_loop_state(cx->states[k])) k++;
  if (k == LOOP_STATES) k = (int)(cx->walks % LOOP_STATES);
  if (cx->states[k]) cx->states[k]->listed = NULL;
  n->listed = &cx->states[k];
  *n->listed = n;
}

void fusion_watch(Context *cx, const Array *x) {
  Node *n = x->storage->node;
  if (is_storable(x->storage) && is_loop_state(n) && !n->listed) list_state(cx, n);
  if (!is_storable(x->storage) || n->link || !is_out_of_proportion(n->weight.pinned, x->storage))
    return;
  n->next = cx->watched;
  n->link = &cx->watched;
  if (n->next) n->next->link = &n->next;
  cx->watched = n;
}

/* The stored elements under a node that only values reach. A buffer's readers share it equally. */
static double count_stranded(const Context *cx, Node *n) {
  double elements = 0;
  n->walk = cx->walks;
  for (int k = 0; k < n->count; k++) {
    const Storage *storage = n->operands[k].array.storage;
    if (!storage || storage->refs > storage->value_refs || holds_nothing(storage)) continue;
    if (!storage->node)
      elements += (double)storage->count * storage->type->width / (double)storage->refs;
    else if (storage->node->walk != cx->walks) elements += count_stranded(cx, storage->node);
  }
  return elements;
}

/* Storing a value may free others, so those still to be looked at stay in a list of their own. */
void fusion_unpin(Context *cx) {
  Node *rest = cx->watched;
  cx->watched = NULL;
  if (rest) rest->link = &rest;
  while (rest) {
    Node *n = rest;
    Array value = {.storage = n->storage};
    rest = n->next;
    if (rest) rest->link = &rest;
    n->link = NULL;
    cx->walks++;
    bool pins = is_out_of_proportion(count_stranded(cx, n), n->storage) && !n->unstorable;
    Device *device = pins && !cx->watch.stopped ? device_default(cx) : NULL;
    value.storage->refs++;
    if (device) fusion_store(cx, value.storage, device, "it alone kept larger arrays alive");
    if (device && value.storage->node && cx->out_of_memory) n->unstorable = false;
    if (value.storage->node && !n->unstorable) fusion_watch(cx, &value);
    storage_release(cx, value.storage);
  }
}
