/* Lua's operations on tables, strings and arrays, and what the builtins share. */
#ifndef PN_TRANSLATE_OPERATION_H
#define PN_TRANSLATE_OPERATION_H

#include "lua/translate/core.h"

/* table.c: raw access, to slots that hold only tables */

bool table_key(Translator *t, Value v, Key *key);
Value table_key_value(Translator *t, Key key);

/* The captured table that a table is an element's copy of, or nil. */
Value table_origin(Translator *t, const Case *table);

void table_get(Translator *t);    /* [table, key] -> [value] */
void table_set(Translator *t);    /* [table, key, value] -> [] */
void table_length(Translator *t); /* [table] -> [length] */

/* [value] -> [metatable or nil], for any value. */
void table_metatable(Translator *t);

/* keys.c: all the keys of a table */

typedef struct Keys {
  int count;
  Key *at;
  bool indexed; /* it may have further keys, which are integers */
} Keys;

/* With `bounded`, it lists the integers too if they have a bound. */
Keys keys_list(Translator *t, Value table, bool bounded);
void keys_next(Translator *t); /* [table, key] -> [key, value] */

/* meta.c: operations that metamethods may take over */

void meta_get(Translator *t);                                /* [object, key] -> [value] */
void meta_set(Translator *t);                                /* [object, key, value] -> [] */
void meta_length(Translator *t);                             /* [object] -> [length] */
void meta_operate(Translator *t, Op op);                     /* [a, b] -> [result] */
void meta_concat(Translator *t);                             /* likewise */
void meta_compare(Translator *t, Op op);                     /* [a, b] -> [boolean] */
void meta_field(Translator *t, int index, const char *name); /* [] -> [metamethod or nil] */

/* message.c: strings that are built for error and assert */

void message_concat(Translator *t);            /* [a, b] -> [a .. b] */
void message_tostring(Translator *t);          /* [value] -> [text] */
void message_printf(Translator *t, int first); /* [format, values...] -> [..., text] */

/* Raises with the message in a slot, unless the condition holds. */
void message_check(Translator *t, int condition, int index, int level);

/* element.c: captured arrays */

int element_size(Translator *t, int array, int dimension); /* of the array in a slot */
bool element_is_key(Translator *t, int key);               /* whether the slot picks one element */
void element_get(Translator *t);                           /* [array, key] -> [element] */
void element_call(Translator *t, int slot);                /* [array, indices...] -> [element] */
void element_set(Translator *t);                           /* [array, key, value] -> [] */
void element_update(Translator *t, Op op); /* [array, key, value] -> [old element] */

/* tuple.c: between Lua's values and elements' scalars */

Key tuple_key(Translator *t, const Type *type, int field);
Value tuple_unpack(Translator *t, const Type *type, const int *scalars, bool element);

/* The scalars that store a slot in an array of this type. */
void tuple_pack(Translator *t, int index, const Type *type, int *scalars, const char *use);

/* The type that a slot has as a result, where its floats are `real`. */
const Type *tuple_type(Translator *t, int index, Scalar real);
bool tuple_is_complex(Translator *t, int index);

/* random.c: a kernel's math.random */

void random_begin(Translator *t, int seed, int index);
int random_seed(Translator *t); /* another each time, and no draw */
int random_float(Translator *t);
int random_up_to(Translator *t, int most); /* from 0, as unsigned numbers */

/* deferred.c */

/* For a write to an object of a class; or with NULL, to any. */
void deferred_note_change(Translator *t, Class *c);

/* Ends the path, and has array values stored as they are made. False if they are already. */
bool deferred_give_up(Translator *t);

#endif
