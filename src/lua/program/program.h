/*
** What the translator does differently for a whole program (pn.compile).
**
** A program runs once, in order, so what it captures and writes is imported into its own heap and
** written back at the end. An array is a virtual object, its descriptor, which holds its owner
** (kernels/cpu/program.h) and its layout. Elements, views, and small statements of arithmetic are
** plain code. Every other call goes to the library, which does what it would have done for Lua.
*/
#ifndef PN_PROGRAM_H
#define PN_PROGRAM_H

#include "lua/program/protocol.h"
#include "lua/translate/library.h"

/* The hidden keys of a descriptor, and of an expression: an operator that is not yet applied. */
enum {
  ARRAY_OWNER,
  ARRAY_OFFSET,
  ARRAY_WHOLE,    /* it is its owner's array, and no view of it */
  ARRAY_BASE,     /* the owner's, for as long as that is sure to hold */
  ARRAY_WRITABLE, /* likewise */
  ARRAY_OPERATOR,
  ARRAY_OPERANDS,
  ARRAY_SIZES = ARRAY_OPERANDS + 3,
  ARRAY_STRIDES = ARRAY_SIZES + MAX_DIMS,
  ARRAY_FIRSTS = ARRAY_STRIDES + MAX_DIMS
};

static inline bool is_array_class(const Class *c) {
  return c && (c->form == FORM_ARRAY || c->form == FORM_EXPRESSION);
}

/* descriptor.c */

/* The class of the owners of such arrays. */
Class *descriptor_class(Translator *t, ArrayKind kind);

/* A descriptor or an expression, with no entries yet. */
Value descriptor_new(Translator *t, Form form, ArrayKind kind);

/* Between owners, which memory holds, and descriptors, which values do. With `unit`, the first
   stride is known to be 1. */
Value descriptor_load(Translator *t, Value v, bool unit);
Value descriptor_store(Translator *t, Value v);

/* For a new array, whose first stride is 1. Loops are far better for knowing it. */
void descriptor_know_packed(Translator *t, Value v);

/* Likewise for those of its sizes that are constants, and not negative. */
void descriptor_know_sizes(Translator *t, Value v, const int *sizes, int rank);

/* In linear order, the stride of the dimension after one that has this stride and size. */
int descriptor_next_stride(Translator *t, int stride, int size);

/* A descriptor of a new array in linear order. It has no owner until it is given one. */
Value descriptor_fresh(Translator *t, ArrayKind kind, const int *sizes);
void descriptor_own(Translator *t, Value fresh, int owner);

/* The integer at a hidden key of the one array that a value is. */
int descriptor_part(Translator *t, Value array, int key);
int descriptor_size(Translator *t, Value array, int d); /* 1 past its last dimension */
int descriptor_count(Translator *t, Value array);
static inline ArrayKind descriptor_kind(Value array) { return array->cases[0].class->array; }

/* Where its first element is. This makes it ready to be read or written. */
int descriptor_start(Translator *t, Value array, bool writes);

/* For a call of the library, after which no base holds. */
void descriptor_forget(Translator *t);

/* Before a loop that calls no library: makes ready the arrays whose elements such loops use. */
void descriptor_prepare(Translator *t);

/* From the next pass on the library makes the views, so that each has an identity. */
void descriptor_need_handles(Translator *t);

/* Whether two descriptors are of one handle. */
int descriptor_equal(Translator *t, const Case *a, const Case *b);

/* index.c: these take the place of those of element.c and meta.c */

void index_get(Translator *t);            /* [array, key] -> [value] */
void index_set(Translator *t);            /* [array, key, value] -> [] */
void index_call(Translator *t, int slot); /* [array, indices...] -> [element] */

/* Each leaves a view in place of the slots from `array` on, unless it returns false. */
bool index_view(Translator *t, int array);
bool index_transpose(Translator *t, int array);
bool index_reshape(Translator *t, int array);
bool index_dropdims(Translator *t, int array);

/* A view of a direct array with every dimension backwards, for a loop to read. */
Value index_reversed(Translator *t, Value x);

/* Reads a slot that is plainly an integer or a list of them, and gives their count; or else 0. */
int index_integers(Translator *t, int index, int *integers);

/* expression.c */

/* [operands...] -> [result], where some operand is an array. */
void statement_operate(Translator *t, Op op, int first);

/* Makes an array of the expression in a slot, or of all that the slots below `end` reach. */
void statement_apply(Translator *t, int index);
void statement_settle(Translator *t, int end);

/* statement.c */

/* [target, value] -> [], for a descriptor of a direct array. */
void statement_assign(Translator *t);

/* [target, mask, number] -> [], unless it returns false. */
bool statement_assign_masked(Translator *t);

/* These make the call in a slot, unless they return false: `copy`, or with a type `astype`; and
   `zeros` or `ones`. Each type is a scalar. */
bool statement_copy(Translator *t, int slot, const Type *type);
bool statement_zeros(Translator *t, int slot, const Type *type, int value);
bool statement_multiply(Translator *t, int slot); /* and `matmul` */
bool statement_reverse(Translator *t, int slot);  /* and `reverse` */
bool statement_list(Translator *t, int slot);     /* and `array`, of a list of numbers */

/* [vector, array of integers] -> [array], unless it returns false. */
bool statement_gather(Translator *t);

/* reduction.c: likewise, for a function of the module whose first argument is one array */

bool reduction_call(Translator *t, int slot, const char *name);

/* request.c */

/* Calls the library on the slots from `first`. The results replace them. */
void request_send(Translator *t, Request request, int first, int wanted);

/* The same, for one result of a type that is known. */
void request_send_giving(Translator *t, Request request, int first, const Case *results, int count);

/* Describes the view in a slot above the stack's top, and gives the address. */
int request_describe(Translator *t, const Case *view);

/* Likewise for some integers. */
int request_words(Translator *t, const int *words, int count);

/* The owner of a new, small array whose elements are unset, and where those begin. Unless it is
   `placed`, it lives nowhere. */
int request_array(Translator *t, ArrayKind kind, const int *sizes, int placed, int *start);

/* The text that Lua loads as a function with no upvalues set, as the number of a string. */
int request_chunk(Translator *t, Proto *p);

/* A function of the module, or nil. */
Value request_function(Translator *t, const char *name);

/* An operator on numbers, with the bits that Lua would give. */
int request_maths(Translator *t, Op op, int a, int b);

/* lifetime.c */

/* For the owners in a value, which is about to go into memory; and for the descriptors that some
   slots reach, which are about to be saved there. Their arrays are then left to Lua's collector. */
void lifetime_share(Translator *t, Value v);
void lifetime_hide(Translator *t, int first, int end);

/* The Fate of a descriptor that the slots from `first` reach, once those are popped. */
int lifetime_fate(Translator *t, const Object *array, int first);

/* binding.c */

/* Calls the binding in a slot, unless it returns false to leave that to its builtin,
   if it has one. */
bool binding_call(Translator *t, int slot, int wanted, const Builtin *builtin);

/* sample.c */

/* Adds to the call's results what it gives for small operands of the same types. */
void sample_call(Translator *t, LibraryCall *call, int first, int wanted);

#endif
