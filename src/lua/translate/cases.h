/* Making values, asking what they are, and computing with numbers. */
#ifndef PN_TRANSLATE_CASES_H
#define PN_TRANSLATE_CASES_H

#include "lua/translate/core.h"

/* value.c: making, choosing and narrowing */

typedef struct Cases {
  int count;
  Case at[MAX_CASES];
} Cases;

_Noreturn void cases_refuse(Translator *t); /* for having too many */
void cases_add(Translator *t, Cases *cases, Case c);
Value value_new(Translator *t, const Case *cases, int count);
Value value_of(Translator *t, Case c);
Value value_boolean(Translator *t, int condition);
Value value_integer(Translator *t, int a);
Value value_number(Translator *t, Kind kind, int a);
Value value_string(Translator *t, Bytes text);
Value value_constant(Translator *t, const Constant *k);

/* An element's scalar, as Lua would see it. */
Value value_scalar(Translator *t, int a);

/* Whether two cases can be one case of a joined value. */
bool case_matches(const Case *a, const Case *b);
const Case *value_find(Value v, const Case *like);
const Case *value_case(Value v, Kind kind);
Scalar payload_type(const Translator *t, Kind kind);

/* What `v` gives the payload of a case, in its own type; or NONE if it does not matter. */
int value_payload(Value v, const Case *like);

/* A case's type as a bit, with the tables and the functions of every kind together. */
typedef enum Sort {
  SORT_NIL = 1,
  SORT_BOOLEAN = 2,
  SORT_NUMBER = 4,
  SORT_STRING = 8,
  SORT_TABLE = 16,
  SORT_FUNCTION = 32,
  SORT_ARRAY = 64,
  SORT_USERDATA = 128,
  SORT_MESSAGE = 256,
  SORT_OTHER = 512
} Sort;

Sort case_sort(const Translator *t, const Case *c);
unsigned value_sorts(const Translator *t, Value v);
const char *value_describe(Translator *t, Value v);

/* The flags for being of some kinds or sorts, and the value where that is known. */
int value_is(Translator *t, Value v, Kinds kinds);
int value_is_sort(Translator *t, Value v, unsigned sorts);
Value value_only(Translator *t, Value v, Kinds kinds);
Value value_only_sort(Translator *t, Value v, unsigned sorts);

/* The cases that `keeps` marks, or all of them if it marks none. */
Value value_narrow(Translator *t, Value v, const bool *keeps);

/* With nil for IS_NONE. */
Value value_given(Translator *t, Value v);

/* Selects, with no branch. The two must not hold different virtual objects. */
Value value_choose(Translator *t, int condition, Value a, Value b);
int value_raw_equal(Translator *t, Value a, Value b);

/* Raises at run time unless a slot is of one of the sorts, and narrows it. `use` completes "attempt
   to". Returns whether the path goes on. */
bool value_demand(Translator *t, int index, unsigned sorts, const char *use);

/* number.c: Lua's arithmetic. The values are numbers. */

Value number_operate(Translator *t, Op op, Value a, Value b);
int number_compare(Translator *t, Op op, Value a, Value b);

/* Its payload as a kind, which is right wherever it is of that kind or an earlier one. */
int number_as(Translator *t, Value v, Kind kind);
Kind number_float_kind(Value v);

/* Refuses a float that is about to become an integer, if it is an f32 only for want of f64. */
void number_check_width(Translator *t, Value v);

/* The integer that equals it, and whether there is one. */
int number_whole(Translator *t, Value v, int *exact);
int number_integer(Translator *t, Value v);

/* The integer that a slot equals. It raises for anything else, and then gives any number. */
int demand_integer(Translator *t, int index, const char *use);

#endif
