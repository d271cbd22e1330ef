/*
** One call of a program: import, run, write back. An error of Lua's may unwind the program at any
** of its calls of the host, which is safe as it holds nothing but its heap.
*/
#include "lua/program/run.h"

#include <string.h>
#include <sys/mman.h>

#include "array/fusion.h"
#include "base/watch.h"
#include "ir/message.h"
#include "lua/handle.h"
#include "lua/text.h"
#include "lua/translate/translate.h"

enum { WORD_BYTES = sizeof(i64) + sizeof(u8), SCRATCH_BYTES = SMALL_ARRAY * sizeof(Word) };

enum {
  KEPT_WORDS = 1 << 21,    /* stay in memory from one call to the next */
  SMALL_WORDS = 1 << 18,   /* are in small pages */
  GARBAGE_WORDS = 1 << 14, /* are made between collections, at least */
  PAGE_WORDS = 64,
  LEAST_WORDS = 1 << 20
};

/* Addresses for the largest heap, which take memory only where they are used. So the heap never
   moves, and a program need not look for it again after a call. */
typedef struct Reservation {
  char *start;
  int64_t words;
  bool busy;
} Reservation;

static size_t reserved_bytes(int64_t words) { return SCRATCH_BYTES + (size_t)words * WORD_BYTES; }

static int unreserve(lua_State *L) {
  Reservation *r = lua_touserdata(L, 1);
  if (r->start) munmap(r->start, reserved_bytes(r->words));
  *r = (Reservation){.busy = true};
  return 0;
}

/* Touching a large heap for the first time is otherwise slower than filling it. */
static void prefer_huge_pages(char *part, int64_t words, size_t size) {
  madvise(part + SMALL_WORDS * size, (size_t)(words - SMALL_WORDS) * size, MADV_HUGEPAGE);
}

static void reserve(Frame *f, Reservation *r) {
  r->words = (int64_t)1 << ceil_log2(max64(device_cpu(f->cx)->memory / 4, LEAST_WORDS));
  for (; r->words >= LEAST_WORDS; r->words /= 2) {
    void *start = mmap(NULL, reserved_bytes(r->words), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) continue;
    r->start = start;
    prefer_huge_pages(r->start + SCRATCH_BYTES, r->words, sizeof(i64));
    prefer_huge_pages(r->start + SCRATCH_BYTES + r->words * sizeof(i64), r->words, sizeof(u8));
    return;
  }
  frame_error(f, "out of memory on the host, for a program's heap");
}

/* Pushes the state's reservation, or a new one if a program is running in that. Its user value is
   the list of handles. */
static Reservation *push_reservation(Frame *f) {
  static const char key;
  lua_State *L = f->L;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &key);
  Reservation *r = lua_touserdata(L, -1);
  if (r && !r->busy) return r;
  lua_pop(L, 1);
  r = lua_newuserdatauv(L, sizeof *r, 1);
  *r = (Reservation){0};
  lua_newtable(L);
  lua_setiuservalue(L, -2, 1);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, unreserve);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  reserve(f, r);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &key);
  return r;
}

/* The heap ends short of the reservation by as much as it holds, for the collector's copies. */
static void open_heap(ProgramRun *r) {
  const Reservation *room = r->reservation;
  int64_t stack_end = HEAP_STACK + r->variant->stack_words, limit = r->f->cx->settings.memory_limit;
  int64_t words = (room->words - stack_end) / 2;
  if (words <= 0) frame_error(r->f, "out of memory on the host, for a program's stack");
  Heap h = {(i64 *)(room->start + SCRATCH_BYTES), NULL};
  h.tag = (u8 *)(h.word + room->words);
  h.word[HEAP_TOP] = h.word[HEAP_PINNED] = stack_end;
  h.word[HEAP_END] = stack_end + (limit ? min64(words, limit / WORD_BYTES) : words);
  h.word[HEAP_CAPACITY] = INT64_MAX / 2;
  r->host.heap = r->import.heap = h;
}

/* The movable owner after a block, or the first if that is 0; or 0 if there is none. */
static int64_t next_owner(const ProgramRun *r, int64_t block) {
  Heap h = r->host.heap;
  block = block ? block + block_size(h, block) : h.word[HEAP_MOVABLE];
  for (; block < h.word[HEAP_TOP]; block += block_size(h, block)) {
    const Class *c = r->variant->classes[h.word[block] >> CLASS_SHIFT];
    if (c && c->form == FORM_ARRAY) return block;
  }
  return 0;
}

static Handle *handle_of(Heap h, int64_t owner) {
  Handle *handle;
  memcpy((void *)&handle, &h.word[owner + OWNER_IDENTITY], sizeof(void *));
  return handle;
}

static void doom_private_handles(const ProgramRun *r) {
  Heap h = r->host.heap;
  for (int64_t block = next_owner(r, 0); block; block = next_owner(r, block))
    if (h.tag[block + OWNER_PRIVATE] == TAG_TRUE) handle_of(h, block)->doomed = true;
}

/* Frees the array at the top of the stack, which nothing can reach. Its handle becomes a spare. */
static void drop_handle(ProgramRun *r, Handle *handle) {
  handle->last_use = NULL;
  if (handle->array.storage) handle_drop(r->f->L, r->f->engine, handle, -1, r->spares);
}

static void forget_handles(ProgramRun *r, int kept) {
  for (; r->handle_count > kept; r->handle_count--) {
    lua_pushnil(r->f->L);
    lua_rawseti(r->f->L, r->handles, r->handle_count);
  }
}

/* Gives the owners that are left new numbers, from the first that is not pinned. Of the other
   handles, the doomed are freed, and the rest are left to Lua. */
static void sweep_handles(ProgramRun *r) {
  lua_State *L = r->f->L;
  Heap h = r->host.heap;
  int pinned = r->pinned_handles, old = r->handle_count, kept = 0;
  for (int64_t block = next_owner(r, 0); block; block = next_owner(r, block)) {
    handle_of(h, block)->doomed = false;
    lua_rawgeti(L, r->handles, h.word[block + OWNER_HANDLE]);
    lua_rawseti(L, r->handles, ++r->handle_count);
  }
  for (int k = pinned + 1; k <= old; k++, lua_pop(L, 1)) {
    lua_rawgeti(L, r->handles, k);
    Handle *handle = lua_touserdata(L, -1);
    if (handle->doomed) drop_handle(r, handle);
    handle->doomed = false;
  }
  for (int64_t block = next_owner(r, 0); block; block = next_owner(r, block)) {
    lua_rawgeti(L, r->handles, old + ++kept);
    lua_rawseti(L, r->handles, pinned + kept);
    h.word[block + OWNER_HANDLE] = pinned + kept;
  }
  forget_handles(r, pinned + kept);
  r->owners = 0;
  r->most_owners = LEAST_OWNERS + kept + (h.word[HEAP_TOP] - h.word[HEAP_PINNED]) / LEAST_GARBAGE;
}

/* A collection costs as much as what it scans, so twice that much is made before the next. */
static void plan_collection(Heap h, int64_t sp) {
  int64_t top = h.word[HEAP_TOP], scanned = sp + top - h.word[HEAP_PINNED];
  h.word[HEAP_DUE] = top + min64(2 * scanned + GARBAGE_WORDS, (h.word[HEAP_END] - top) / 2);
}

static int64_t collect(ProgramRun *r, int64_t sp) {
  Heap h = r->host.heap;
  int64_t end = h.word[HEAP_END];
  r->highest = max64(r->highest, 2 * h.word[HEAP_TOP] - h.word[HEAP_PINNED]);
  bool has_handles = r->handle_count > r->pinned_handles;
  if (has_handles) doom_private_handles(r);
  h.word[HEAP_END] = r->reservation->words;
  heap_collect(h, sp);
  h.word[HEAP_END] = end;
  plan_collection(h, sp);
  if (has_handles) sweep_handles(r);
  return 1;
}

static bool is_among(lua_State *L, int index, int first, int last) {
  for (int k = first; k <= last; k++)
    if (lua_rawequal(L, index, k)) return true;
  return false;
}

/* The results are from `first` to the top. */
static void free_loose(ProgramRun *r, int first) {
  lua_State *L = r->f->L;
  int last = lua_gettop(L);
  for (; r->loose_count > 0; r->loose_count--) {
    lua_rawgeti(L, r->loose, r->loose_count);
    if (!is_among(L, -1, first, last)) drop_handle(r, lua_touserdata(L, -1));
    lua_pushnil(L);
    lua_rawseti(L, r->loose, r->loose_count);
    lua_pop(L, 1);
  }
}

/* Whether nothing held the handle at the top of the stack before the call, or does after it. */
static bool is_unshared(const ProgramRun *r) {
  lua_State *L = r->f->L;
  bool found = lua_touserdata(L, -1) == r->f->engine->newest;
  for (int k = 1; k <= r->loose_count && !found; k++, lua_pop(L, 1)) {
    lua_rawgeti(L, r->loose, k);
    found = lua_rawequal(L, -1, -2);
  }
  return found;
}

/* For the result at the top of the stack, which is at an address too. */
static void note_result(ProgramRun *r, int64_t at) {
  Engine *e = r->f->engine;
  Heap h = r->host.heap;
  Handle *handle = handle_at(r->f->L, e, -1);
  if (handle) handle->last_use = NULL;
  if (handle && r->call->results == 1 && is_unshared(r)) {
    h.tag[h.word[at] + OWNER_PRIVATE] = TAG_TRUE;
    if (handle->array.storage->node) handle->array.storage->node->outlook = r->call->outlook;
    fusion_watch(r->f->cx, &handle->array);
  }
  for (int k = 0; k < r->passed_count && h.tag[at] == TAG_OBJECT; k++)
    if (!handle || h.word[r->passed[k] + OWNER_IDENTITY] == (i64)(intptr_t)handle)
      h.tag[r->passed[k] + OWNER_PRIVATE] = TAG_NIL;
}

/* They are from `first` to the top. */
static void take_results(ProgramRun *r, int64_t sp, int first) {
  lua_State *L = r->f->L;
  for (int k = 0, last = lua_gettop(L); k < r->call->results; k++) {
    heap_put(r->host.heap, sp + k, TAG_NONE, 0);
    if (first + k > last) continue;
    lua_pushvalue(L, first + k);
    if (!import_result(&r->import, &r->call->types[k], sp + k))
      luaL_error(
          L, "this call gave a %s that the compiled program did not foresee; make it outside",
          engine_handle(L, r->f->engine, -1) ? "type of array" : luaL_typename(L, first + k));
    note_result(r, sp + k);
    lua_pop(L, 1);
  }
}

static void call_library(ProgramRun *r, const LibraryCall *call, int64_t sp) {
  lua_State *L = r->f->L;
  int operands = lua_gettop(L) + 1, count = 0;
  if (call->shares && r->variant->writes) export_writes(r);
  r->call = call;
  r->passed_count = 0;
  r->f->engine->newest = NULL;
  for (; count < call->operands && r->host.heap.tag[sp + count] != TAG_NONE; count++)
    export_value(r, sp + count);
  export_finish(r);
  luaL_checkstack(L, count + READ_ROOM, NULL);
  for (int k = 0; k < count; k++) lua_pushvalue(L, operands + k);
  protocol_request(L, call->request, operands + count);
  r->host.epoch++;
  take_results(r, sp, operands + count);
  free_loose(r, operands + count);
  export_forget(r);
  lua_settop(L, operands - 1);
  r->call = NULL;
}

static i64 serve(Host *host, int routine, i64 a, i64 b) {
  ProgramRun *r = (ProgramRun *)host;
  const struct Temp *mark = r->f->cx->temps;
  i64 result = 0;
  if (routine == HOST_LIBRARY) call_library(r, r->variant->calls[a], b);
  else if (routine == HOST_COLLECT) result = collect(r, a);
  else result = owner_serve(r, routine, a, b);
  temps_release(r->f->cx, mark);
  return result;
}

static void push_message(ProgramRun *r, int site) {
  const Function *function = r->variant->function;
  const Ins *check = function->code;
  Scalar types[MAX_CHECK_VALUES];
  while (check->op != OP_CHECK || check->n != site) check++;
  int count = check_details(check);
  for (int k = 0; k < count; k++) types[k] = (Scalar)check[k - count].type;
  Text *text = push_text(r->f);
  message_format(text, function->sites[site], types, (const Word *)r->host.values, count);
  frame_check(r->f, text_check(r->f->cx, text));
  lua_pushlstring(r->f->L, text->at, text->length);
}

/* It is given copies of the whole stack, so every index means what it did. */
static int run_protected(lua_State *L) {
  ProgramRun *r = lua_touserdata(L, -1);
  int (*entry)(Host *) = (int (*)(Host *))r->variant->program->entry;
  lua_pop(L, 1);
  int site = entry(&r->host), count = 0;
  r->guessed_wrong = site && strcmp(r->variant->function->sites[site], GUESS_SITE) == 0;
  if (r->guessed_wrong) return 0;
  if (site) {
    push_message(r, site);
    return lua_error(L);
  }
  if (!watch_check(r->f->cx)) return 0;
  if (r->variant->writes) export_writes(r);
  for (; count < r->variant->results && r->host.heap.tag[HEAP_STACK + count] != TAG_NONE; count++)
    export_value(r, HEAP_STACK + count);
  export_finish(r);
  r->written = true;
  return count;
}

static int write_protected(lua_State *L) {
  ProgramRun *r = lua_touserdata(L, -1);
  lua_pop(L, 1);
  r->call = NULL;
  r->pending_count = 0;
  export_writes(r);
  return 0;
}

static int call_on_copies(ProgramRun *r, lua_CFunction function, int top) {
  lua_State *L = r->f->L;
  lua_pushcfunction(L, function);
  for (int k = 1; k <= top; k++) lua_pushvalue(L, k);
  lua_pushlightuserdata(L, r);
  return lua_pcall(L, top + 1, LUA_MULTRET, 0);
}

static void close_run(ProgramRun *r) {
  Heap h = r->host.heap;
  int64_t used = max64(r->highest, h.word[HEAP_TOP]) - h.word[HEAP_PINNED];
  bool deep = false;
  for (int k = 0; k < PAGE_WORDS && r->variant->stack_words > KEPT_WORDS; k++)
    deep |= h.word[KEPT_WORDS - k] != 0;
  forget_handles(r, 0);
  if (used > KEPT_WORDS || deep)
    madvise(r->reservation->start, reserved_bytes(r->reservation->words), MADV_DONTNEED);
  r->reservation->busy = false;
}

static bool open_run(ProgramRun *r, Captures *c, const Variant *v) {
  lua_State *L = c->f->L;
  luaL_checkstack(L, 2 * lua_gettop(L) + 2 * READ_ROOM, NULL);
  *r = (ProgramRun){
      .f = c->f, .variant = v, .reservation = push_reservation(c->f), .most_owners = LEAST_OWNERS};
  lua_getiuservalue(L, -1, 1);
  r->handles = lua_gettop(L);
  lua_rawgeti(L, LUA_REGISTRYINDEX, c->f->engine->spares_ref);
  r->spares = r->handles + 1;
  r->made = r->handles + 2;
  r->pending = r->handles + 3;
  r->loose = r->handles + 4;
  lua_settop(L, r->loose);
  r->import = import_open(c, &v->reads);
  r->import.owner = r;
  r->import.new_owner = owner_new;
  r->host = (Host){serve,
                   list_insert,
                   (const int *)watch_flag(c->f->cx),
                   &c->params->u,
                   .scratch = (i64)(intptr_t)r->reservation->start,
                   .epoch = 1};
  open_heap(r);
  capture_collect(c, &v->reads);
  if (!import_roots(&r->import)) return false;
  Heap h = r->host.heap;
  h.word[HEAP_MOVABLE] = h.word[HEAP_TOP];
  plan_collection(h, 0);
  r->pinned_handles = r->handle_count;
  r->owners = 0;
  return true;
}

bool program_fits(Captures *c, const Variant *v) {
  ProgramRun r;
  bool fits = open_run(&r, c, v);
  close_run(&r);
  return fits;
}

/* The error is the program's own, so it gets no name of a binding, and no second try. */
static _Noreturn void raise_again(ProgramRun *r, const LibraryCall *call) {
  lua_State *L = r->f->L;
  if (call && lua_type(L, -1) == LUA_TSTRING) {
    lua_rawgeti(L, r->import.c->strings, call->place);
    lua_insert(L, -2);
    lua_concat(L, 2);
  }
  r->f->raised = r->f->out_of_memory = false;
  lua_error(L);
  __builtin_unreachable();
}

int program_run(Captures *c, const Variant *v) {
  lua_State *L = c->f->L;
  ProgramRun r;
  if (!open_run(&r, c, v)) {
    close_run(&r);
    return NONE;
  }
  int top = lua_gettop(L);
  r.reservation->busy = true;
  c->f->cx->counters.launches++;
  uint64_t drawn_from[GENERATOR_WORDS];
  void *generator = v->reads.generator > 0 ? lua_touserdata(L, c->base + v->reads.generator) : NULL;
  if (generator) memcpy(drawn_from, generator, sizeof drawn_from);
  int status = call_on_copies(&r, run_protected, top), results = lua_gettop(L) - top;
  const LibraryCall *call = r.call;
  if (r.guessed_wrong && generator) memcpy(generator, drawn_from, sizeof drawn_from);
  if (!r.written && !r.guessed_wrong && v->writes &&
      call_on_copies(&r, write_protected, top) != LUA_OK)
    status = LUA_ERRRUN;
  close_run(&r);
  if (status != LUA_OK) raise_again(&r, call);
  return r.guessed_wrong ? WRONG_GUESS : results;
}
