/* The module's state in one Lua state, and how bindings and arrays come to be Lua values. */
#ifndef PN_ENGINE_H
#define PN_ENGINE_H

#include "lua/collector.h"
#include "lua/frame.h"

enum { MAX_SPARES = 64 }; /* handles that wait to be used again */

struct Engine {
  Context cx;
  bool open;
  bool peeks; /* see peek.h. If not, no binding is a consumer, and none has a shortcut */
  const void *module, *metatable; /* of arrays */
  const void *complex_metatable;
  int complex_ref, metatable_ref, printer_ref, report_ref;
  int methods_ref, spares_ref, spare_count;
  int64_t handles; /* that hold an array */
  const struct Handle *newest;
  double stranded; /* elements that only values hold, since fusion_unpin last ran */
  bool unpins;     /* and they are enough for the next call to run it */
  Collector collector;
  uint64_t seed, draws; /* the random stream */
};

/* Lets a host find the engine from its state. engine_of gives NULL if there is none. */
void engine_register(lua_State *L, Engine *e);
Engine *engine_of(lua_State *L);

void engine_push_module(lua_State *L);
void engine_push_binding(lua_State *L, Engine *e, const Binding *binding);

/* Sets a field of the table on top for each of a list that ends with a NULL name. */
void engine_set_bindings(lua_State *L, Engine *e, const Binding *list);

/* The same for consumers: bindings that leave no handle anywhere but in their results, unless they
   set `shares_arguments`. A temporary ends when one has used it (lookahead.h). */
void engine_push_consumer(lua_State *L, Engine *e, const Binding *binding);
void engine_set_consumers(lua_State *L, Engine *e, const Binding *list);
bool engine_is_consumer(lua_CFunction function);

/* Runs a binding from a C function whose first upvalue is the engine; and from a consumer's own. */
int engine_call(lua_State *L, const Binding *binding);
int engine_consume(lua_State *L, const Binding *binding);

/* Raises the failure that the core left on the context, as the binding would have. */
int engine_fail(lua_State *L, const Binding *binding);

/* Passes on the context's warning. */
void engine_warn(lua_State *L, Engine *e);

/* The array inside a userdata, whose storage is NULL once it is freed;
   or NULL for any other value. */
Array *engine_handle(lua_State *L, const Engine *e, int index);

/* Frees the array of a handle, unless that is done. */
void engine_release(Engine *e, Array *handle);

/* The __gc and __close of arrays. */
int engine_free_array(lua_State *L);

/* Pushes an array, or raises the failure that made it NULL. Returns 1. */
int push_array(Frame *f, const Array *x);

void push_shape(lua_State *L, const Shape *shape);

/* These set a field of the table on top. */
void set_integer(lua_State *L, const char *name, int64_t v);
void set_number(lua_State *L, const char *name, double v);
void set_string(lua_State *L, const char *name, const char *v);

/* Runs a part that is written in Lua, with the `count` values on top. It leaves one result. */
void run_part(lua_State *L, const char *path, int count);

/* The families of bindings. */
extern const Binding make_bindings[], array_bindings[], view_bindings[], stride_bindings[],
    function_bindings[], reduce_bindings[], sort_bindings[], select_bindings[], setting_bindings[],
    file_bindings[], introspect_bindings[], sparse_bindings[], elementwise_bindings[],
    product_bindings[];
extern const Binding array_metamethods[], view_metamethods[], operator_metamethods[];
extern const Binding help_bindings[], picture_bindings[], private_bindings[], testing_bindings[],
    rank_bindings[];

/* The binding of an operator from FIRST_NAMED to LAST_NAMED. */
const Binding *operator_binding(Op op);

/* Reads the settings' defaults from the environment. */
bool settings_open(Context *cx);
void settings_close(Context *cx);

#endif
