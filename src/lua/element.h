/* Elements and their types as Lua values. A tuple is a table. */
#ifndef PN_ELEMENT_H
#define PN_ELEMENT_H

#include "lua/engine.h"

/* A dtype: a name, or a table of dtypes. */
const Type *check_type(Frame *f, int index);
void push_type(Frame *f, const Type *type);

/* The tuple type of a table, where `type_of_field` gives the type of the value on top. */
const Type *check_tuple(Frame *f, int index, int depth,
                        const Type *(*type_of_field)(Frame *f, int depth));

/* Whether a value is a table, and no complex number. */
bool is_tuple_table(Frame *f, int index);

/* Pushes the value of one of a tuple's fields. */
void push_field(Frame *f, int table, const Type *type, int field);

/* Reads an element that is to be stored as this type. */
void check_element(Frame *f, int index, const Type *type, Word *scalars);
void push_element(Frame *f, const Type *type, const Word *scalars);

/* The type that the element on top has of itself. */
const Type *element_type(Frame *f);

/* An array as it is, or an element as a 0-d array: of this type, or if that is NULL of its own. */
const Array *check_value(Frame *f, int index, const Type *type);

/* Pushes the element at a linear index from 0. Returns 1. */
int push_element_of(Frame *f, const Array *x, int64_t index);

#endif
