/*
** Joining states. One walk goes over the inputs side by side and makes a state that covers them.
** Virtual objects that stand at the same place become one. Wherever the inputs' instructions
** differ, the walk asks for a phi, and that depends on why it runs:
**
**   FORWARD  edges meet. A phi is a VAR, which each edge sets just before it jumps. The SETs are
**            known only now, so they are emitted here, and the jump notes them for finish.c to
**            move: `n` instructions from its last operand.
**   HEAD     a loop is entered. The inputs are the state and the loop's pattern, which is a state
**            with a mark in place of each instruction, left by an earlier pass.
**   BACK     a path goes round again. The inputs are the head and the state. If the head covers
**            the state, its VARs are set. If not, the result is the pattern for the next pass.
*/
#include <string.h>

#include "lua/translate/translator.h"

/* The marks of a pattern. NONE is a source that does not matter. */
enum { VARIES = -2, STAYS = -3 };

/* An array expression takes five of these levels for each of its operators. */
enum { MAX_OBJECT_DEPTH = 256 };

/* Objects of one class within each other, that change round a loop and stay virtual. */
enum { MAX_LINKS = 3 };

typedef enum Reason { FORWARD, HEAD, BACK } Reason;

/* An object of each input, or NULL, and the one that covers them. */
typedef struct Pairing {
  const Object **sources;
  Object *object;
  bool stays; /* it is the same object on every input */
  struct Pairing *next;
} Pairing;

typedef struct Phi {
  int var;
  int *sources;
} Phi;

typedef struct Join {
  Translator *t;
  Reason reason;
  int count; /* of inputs */
  const State **inputs;
  State result;
  Pairing *pairings;
  Phi *phis;
  int phi_count;
  const Head *head;
  bool guesses; /* the numbers of the slot at hand are taken to vary */
  bool fits;
  int depth;
  Class *path[MAX_OBJECT_DEPTH]; /* of the objects that lead here and differ between the inputs */
} Join;

static int add_phi(Join *j, int var, const int *sources) {
  Arena *arena = &j->t->arena;
  j->phis = ARENA_GROW(arena, Phi, j->phis, j->phi_count);
  int *copy = memcpy(ARENA_NEW(arena, int, j->count), sources, sizeof(int) * (size_t)j->count);
  j->phis[j->phi_count++] = (Phi){var, copy};
  return var;
}

/* What only some of the paths have computed cannot be used as it is after they meet. */
static int phi_forward(Join *j, Scalar type, const int *sources) {
  int agreed = NONE;
  bool differs = false, lacking = false;
  for (int k = 0; k < j->count; k++) {
    lacking |= sources[k] == NONE;
    differs |= sources[k] != NONE && agreed != NONE && sources[k] != agreed;
    if (sources[k] != NONE) agreed = sources[k];
  }
  if (!differs && emitted_type(j->t, agreed) == type && (!lacking || emitted_leaf(j->t, agreed)))
    return agreed;
  return add_phi(j, emit_var(j->t, type), sources);
}

static int phi_head(Join *j, Scalar type, const int *sources) {
  int entry = sources[0];
  bool varies = sources[1] == VARIES || (j->guesses && type != BOOL);
  if (!varies && entry != NONE && emitted_type(j->t, entry) == type) return entry;
  return add_phi(j, emit_var(j->t, type), sources);
}

static int phi_back(Join *j, const int *sources) {
  int head = sources[0], back = sources[1];
  bool is_var = head >= j->head->first && head < j->head->end && j->t->code.at[head].op == OP_VAR;
  if (is_var && back != head) add_phi(j, head, sources);
  if (back == NONE) return is_var && !j->head->guessed ? VARIES : STAYS;
  if (head == back && !is_var) return STAYS;
  j->fits &= is_var;
  return VARIES;
}

static int phi(Join *j, Scalar type, int *sources) {
  for (int k = 0; k < j->count; k++)
    if (sources[k] >= 0 && code_is_const(&j->t->code, sources[k]))
      sources[k] = emit_convert(j->t, sources[k], type);
  if (j->reason == FORWARD) return phi_forward(j, type, sources);
  return j->reason == HEAD ? phi_head(j, type, sources) : phi_back(j, sources);
}

static bool is_pattern(const Join *j, int input) { return j->reason == HEAD && input == 1; }

static Value join_value(Join *j, Value *values);

/* Two pairings that share a source are one object on that path, and two on another. */
static void note_aliases(Join *j, Pairing *p) {
  for (Pairing *q = j->pairings; q; q = q->next) {
    for (int k = 0; k < j->count; k++) {
      if (!p->sources[k] || p->sources[k] != q->sources[k] || is_pattern(j, k)) continue;
      p->object->aliased = q->object->aliased = true;
      if (j->reason == BACK && k == 0) j->fits = false;
    }
  }
}

static void join_entries(Join *j, const Pairing *p) {
  Translator *t = j->t;
  Object *o = p->object;
  Value *values = ARENA_NEW(&t->arena, Value, j->count);
  for (int k = 0; k < j->count; k++) {
    for (int n = 0; p->sources[k] && n < p->sources[k]->count; n++) {
      Key key = p->sources[k]->entries[n].key;
      translator_spend(t, 1 + j->count * o->count / 8);
      if (object_entry(o, key)) continue;
      for (int m = 0; m < j->count; m++) {
        const Entry *e = p->sources[m] ? object_entry(p->sources[m], key) : NULL;
        values[m] = e ? e->value : p->sources[m] && !is_pattern(j, m) ? t->nil : NULL;
      }
      Value v = join_value(j, values);
      o->entries = ARENA_GROW(&j->t->arena, Entry, o->entries, o->count);
      o->entries[o->count++] = (Entry){key, v};
    }
  }
}

/* A chain that a loop lengthens shows as a new object inside another of its class; or, where its
   end is one that stays, as several. One of array values ends once they are stored. */
static bool grows_without_end(const Join *j, Class *class, bool is_new) {
  int links = 0;
  for (int d = 0; j->reason == BACK && d < j->depth; d++)
    links += j->path[d] && class_find(j->path[d]) == class;
  return links >= (is_new ? 1 : MAX_LINKS);
}

static void describe_pairing(Join *j, Pairing *p) {
  Object *o = p->object;
  *o = (Object){.id = NONE, .element = true};
  p->stays = true;
  for (int k = 0; k < j->count; k++) {
    const Object *source = p->sources[k];
    if (!source) continue;
    o->class = o->class ? class_unify(j->t, o->class, source->class) : class_find(source->class);
    o->aliased |= source->aliased;
    o->element &= source->element;
    if (is_pattern(j, k)) p->stays &= source->id % 2 == 0 && o->id != NONE;
    else if (o->id == NONE) o->id = source->id;
    else p->stays &= source->id == o->id;
  }
  for (const Pairing *q = j->pairings; q; q = q->next) p->stays &= q->object->id != o->id;
}

/* In a pattern, the id of an object is even if the object stays the same one. */
static const Object *join_object(Join *j, const Object **sources) {
  Translator *t = j->t;
  translator_spend(t, j->result.object_count * j->count / 2);
  for (const Pairing *p = j->pairings; p; p = p->next)
    if (!memcmp((const void *)p->sources, (const void *)sources,
                sizeof(Object *) * (size_t)j->count))
      return p->object;
  Pairing *p = ARENA_NEW(&t->arena, Pairing, 1);
  *p = (Pairing){sources, ARENA_NEW(&j->t->arena, Object, 1), .next = j->pairings};
  describe_pairing(j, p);
  Object *o = p->object;
  if (j->reason == BACK) {
    bool renamed = sources[0] && sources[0]->id >= j->head->first_object;
    bool stays = sources[0] && !renamed && (!sources[1] || sources[1]->id == sources[0]->id);
    j->fits &= stays || renamed;
    p->stays = stays;
    o->id = 2 * j->result.object_count + !stays;
  } else if (!p->stays) {
    o->id = object_number(t);
  }
  note_aliases(j, p);
  j->pairings = p;
  State *s = &j->result;
  s->objects = ARENA_GROW(&j->t->arena, const Object *, s->objects, s->object_count);
  s->objects[s->object_count++] = o;
  if (j->depth == MAX_OBJECT_DEPTH || (!p->stays && grows_without_end(j, o->class, !sources[0]))) {
    if (!o->class->internal || !deferred_give_up(t)) class_store(t, o->class);
    return o;
  }
  j->path[j->depth++] = p->stays ? NULL : o->class;
  join_entries(j, p);
  j->depth--;
  return o;
}

/* An input that lacks the case may still hold the same object elsewhere, and then goes with it. */
static const Object **find_sources(Join *j, Value *values, const Case *like) {
  const Object **sources = ARENA_NEW(&j->t->arena, const Object *, j->count);
  int id = NONE;
  for (int k = 0; k < j->count; k++) {
    const Case *c = values[k] ? value_find(values[k], like) : NULL;
    if (c) sources[k] = state_object(j->inputs[k], c->id);
    if (c && !is_pattern(j, k)) id = c->id;
  }
  if (j->reason == BACK && id >= j->head->first_object) return sources;
  for (int k = 0; k < j->count && id != NONE; k++)
    if (!sources[k] && !is_pattern(j, k)) sources[k] = state_object(j->inputs[k], id);
  for (const Pairing *p = j->pairings; p && j->reason == HEAD && !sources[0]; p = p->next)
    if (p->sources[1] == sources[1]) sources[0] = p->sources[0];
  return sources;
}

/* The collector follows every address whose flag is set, even in an object that is not in use, so
   an address that does not matter is made 0. */
static int payload_source(const Join *j, int input, Value v, const Case *like) {
  if (is_pattern(j, input)) return v && value_find(v, like) ? value_find(v, like)->payload : STAYS;
  int payload = v ? value_payload(v, like) : NONE;
  return !v && like->kind == IS_HEAP ? emit_integer(j->t, 0) : payload;
}

static Case join_case(Join *j, Value *values, Case c, int *sources) {
  Translator *t = j->t;
  for (int k = 0; k < j->count; k++) {
    const Case *own = values[k] ? value_find(values[k], &c) : NULL;
    if (own) sources[k] = own->when;
    else sources[k] = is_pattern(j, k) ? STAYS : NO;
    if (own && c.class) c.class = class_unify(t, c.class, own->class);
    if (own && c.kind == IS_NIL && own->id != c.id) c.id = 0;
    if (!values[k] && !is_pattern(j, k)) sources[k] = NONE;
  }
  if (j->reason == BACK && (!values[0] || !value_find(values[0], &c))) j->fits = false;
  c.when = phi(j, BOOL, sources);
  if (c.kind == IS_VIRTUAL) c.id = join_object(j, find_sources(j, values, &c))->id;
  if (!has_payload(c.kind)) return c;
  for (int k = 0; k < j->count; k++) sources[k] = payload_source(j, k, values[k], &c);
  c.payload = phi(j, payload_type(t, c.kind), sources);
  return c;
}

static bool descends_from(Value v, Value ancestor) {
  while (v && v != ancestor) v = v->wider;
  return v;
}

/* Paths that only narrowed a value still agree on it. */
static Value common_ancestor(const Join *j, Value *values) {
  for (Value v = values[0]; v && !value_may_be(v, KIND(IS_VIRTUAL)); v = v->wider) {
    int k = 1;
    while (k < j->count && descends_from(values[k], v)) k++;
    if (k == j->count) return v;
  }
  return NULL;
}

/* The cases of a joined value. The walk is deep, so they are not kept on C's stack. */
typedef struct Joined {
  int count;
  Case *at;
} Joined;

/* A value cannot be a virtual object on one path and one in the heap on another. */
static void keep_apart(Join *j, const Joined *cases) {
  for (const Case *c = cases->at; c < cases->at + cases->count; c++) {
    Case stored = *c;
    stored.kind = IS_HEAP;
    for (int k = 0; c->kind == IS_VIRTUAL && k < cases->count; k++)
      if (case_matches(&cases->at[k], &stored)) class_store(j->t, c->class);
  }
}

/* The marks of a pattern must stay as they are. */
static Value new_pattern(Arena *arena, const Case *cases, int count) {
  struct Union *v = arena_alloc(arena, sizeof *v + sizeof(Case) * (size_t)count);
  for (; v->count < count; v->count++) {
    v->cases[v->count] = cases[v->count];
    v->kinds |= KIND(cases[v->count].kind);
  }
  return v;
}

/* An input is NULL where its path has nothing at this place. */
static Value join_value(Join *j, Value *values) {
  Translator *t = j->t;
  Value common = j->reason == HEAD ? NULL : common_ancestor(j, values);
  if (common && j->reason == FORWARD) return common;
  if (common && common == values[0]) values[1] = common;
  if (j->reason == HEAD && !values[1] && !j->guesses && !value_may_be(values[0], KIND(IS_VIRTUAL)))
    return values[0];
  int *sources = ARENA_NEW(&t->arena, int, j->count);
  int room = 0;
  for (int k = 0; k < j->count; k++) room += values[k] ? values[k]->count : 0;
  Joined cases = {0, ARENA_NEW(&t->arena, Case, (int)min64(room, MAX_CASES))};
  for (int k = 0; k < j->count; k++) {
    for (int n = 0; values[k] && n < values[k]->count; n++) {
      const Case *c = &values[k]->cases[n];
      int met = 0;
      while (met < cases.count && !case_matches(&cases.at[met], c)) met++;
      translator_spend(t, 1 + met / 4);
      if (met < cases.count) continue;
      if (met == MAX_CASES) cases_refuse(t);
      captured_note_walk(t, cases.at, met, c, j->reason == BACK && k == 1);
      cases.at[cases.count++] = join_case(j, values, *c, sources);
    }
  }
  keep_apart(j, &cases);
  return j->reason == BACK ? new_pattern(&t->arena, cases.at, cases.count)
                           : value_new(t, cases.at, cases.count);
}

/* A shorter list of results is padded with IS_NONE. A head's entry has no results at all. */
static void join_slots(Join *j, const Registers *written) {
  Translator *t = j->t;
  Value *values = ARENA_NEW(&t->arena, Value, j->count);
  for (int k = 0; k < j->count; k++)
    if (j->inputs[k]->count > j->result.count) j->result.count = j->inputs[k]->count;
  j->result.slots = ARENA_NEW(&j->t->arena, Value, j->result.count);
  translator_spend(t, j->result.count * j->count / 2);
  for (int s = 0; s < j->result.count; s++) {
    for (int k = 0; k < j->count; k++) {
      bool pads = j->reason == FORWARD || (j->reason == BACK && (k == 1 || j->head->reached));
      values[k] = s < j->inputs[k]->count ? j->inputs[k]->slots[s] : pads ? t->none : NULL;
    }
    int r = written ? s - t->active->base : NONE;
    j->guesses = r >= 0 && registers_hold(written, r) && value_must_be(values[0], NUMBERS);
    j->result.slots[s] = join_value(j, values);
  }
}

/* The VARs change all at once, so one that feeds a later one is set aside first. */
static void set_vars(const Join *j, int input) {
  Translator *t = j->t;
  for (Phi *p = j->phis; p < j->phis + j->phi_count; p++) {
    Scalar type = emitted_type(t, p->var);
    int *source = &p->sources[input];
    *source = *source == NONE ? emit_constant(t, type, 0) : emit_convert(t, *source, type);
    if (j->reason != BACK || *source < j->head->first || *source >= j->head->end) continue;
    int copy = emit_var(t, type);
    emit_set(t, copy, *source);
    *source = copy;
  }
  for (const Phi *p = j->phis; p < j->phis + j->phi_count; p++)
    emit_set(t, p->var, p->sources[input]);
}

static void land(const Join *j, const Edge *e, int input, int target) {
  Translator *t = j->t;
  int start = t->code.count;
  set_vars(j, input);
  if (t->code.count - start > UINT16_MAX) translator_refuse_size(t);
  Ins *jump = &t->code.at[e->jump];
  jump->arg[jump->op == OP_UNLESS ? 1 : 0] = target;
  jump->arg[2] = start;
  jump->n = (uint16_t)(t->code.count - start);
}

/* A lone jump that passes no label need not be made. Nothing uses what takes its place. */
static bool takes_back(Translator *t, const Edge *e) {
  Ins *jump = &t->code.at[e->jump];
  if (e->next || jump->op != OP_JUMP || t->last_label > e->jump) return false;
  *jump = t->code.at[NO];
  if (e->jump == t->code.count - 1) t->code.count--;
  return true;
}

void join_edges(Translator *t, Edge *edges) {
  t->unborn = edges->unborn;
  if (takes_back(t, edges)) {
    state_resume(t, &edges->state);
    return;
  }
  Join j = {t, .reason = FORWARD};
  int epoch = t->epoch;
  for (const Edge *e = edges; e; e = e->next) j.count++;
  j.inputs = ARENA_NEW(&t->arena, const State *, j.count);
  int input = 0;
  for (const Edge *e = edges; e; e = e->next) j.inputs[input++] = &e->state;
  if (j.count > 1) join_slots(&j, NULL);
  else j.result = edges->state;
  int target = emit_target(t);
  input = 0;
  for (const Edge *e = edges; e; e = e->next) land(&j, e, input++, target);
  emit_label(t, target);
  state_resume(t, &j.result);
  t->alive = t->epoch == epoch;
}

Head join_head(Translator *t, const State *entry, const State **pattern, const Registers *written) {
  const State none = {0};
  const State *inputs[] = {entry, *pattern ? *pattern : &none};
  Join j = {t, HEAD, 2, .inputs = inputs};
  Head head = {.first = t->code.count, .first_object = t->object_count, .pattern = pattern};
  join_slots(&j, *pattern ? NULL : written);
  head.end = t->code.count;
  head.state = j.result;
  head.guessed = !*pattern;
  head.fits = head.reached = true;
  set_vars(&j, 0);
  return head;
}

static bool aliases_fit(const Join *j) {
  for (const Pairing *p = j->pairings; p; p = p->next)
    if (p->sources[0] && p->object->aliased && !p->sources[0]->aliased) return false;
  return true;
}

static const Object *keep_object(Arena *arena, const Object *o) {
  Object *copy = ARENA_NEW(arena, Object, 1);
  *copy = *o;
  copy->entries = ARENA_NEW(arena, Entry, o->count);
  for (int k = 0; k < o->count; k++) {
    Value v = o->entries[k].value;
    copy->entries[k] = (Entry){o->entries[k].key, new_pattern(arena, v->cases, v->count)};
  }
  return copy;
}

/* A copy that outlives the pass. */
static const State *keep_pattern(Arena *arena, const State *s) {
  State *copy = ARENA_NEW(arena, State, 1);
  *copy = (State){s->count, s->object_count, ARENA_NEW(arena, Value, s->count),
                  ARENA_NEW(arena, const Object *, s->object_count)};
  for (int k = 0; k < s->count; k++)
    copy->slots[k] = new_pattern(arena, s->slots[k]->cases, s->slots[k]->count);
  for (int k = 0; k < s->object_count; k++) copy->objects[k] = keep_object(arena, s->objects[k]);
  return copy;
}

void join_back(Translator *t, Head *head, const State *back) {
  const State *inputs[] = {&head->state, back};
  Join j = {t, BACK, 2, inputs, .head = head, .fits = head->reached};
  if (!head->fits) return;
  join_slots(&j, NULL);
  if (j.fits && aliases_fit(&j)) {
    set_vars(&j, 1);
    return;
  }
  *head->pattern = keep_pattern(&t->work, &j.result);
  head->fits = false;
  t->unsettled = true;
}
