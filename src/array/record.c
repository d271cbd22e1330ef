#include "array/record.h"

#include <string.h>

#include "array/view.h"

Array *record_join(Context *cx, const Type *form, const Array *const *fields, bool live) {
  Field joined[MAX_WIDTH];
  for (int i = 0; i < form->count; i++) {
    if (!fields[i]) return NULL;
    joined[i] = (Field){form->fields[i].name, fields[i]->type};
  }
  Formula zip = {.op = OP_ZIP, .type = type_tuple(cx, joined, form->count), .live = live};
  return zip.type ? node_new(cx, &zip, fields, form->count) : NULL;
}

/* The fields of a table that was written in Lua are Lua numbers, so `pos - {x = 1.5, y = 0}` keeps
   the type of `pos`. */
static const Array *field_of(Context *cx, const Array *x, int i) {
  if (is_number(x->type)) return x;
  const Array *field = array_field(cx, x, i);
  const Node *n = x->storage->node;
  if (!field || is_tuple(field->type) || x->shape.rank > 0 || !n || n->op != OP_ZIP ||
      n->count != x->storage->type->width)
    return field;
  const Array *given = &n->operands[field->plane].array;
  return !given->storage && given->type == field->type
             ? array_number(cx, array_scalar(given), given->number)
             : field;
}

Array *record_apply(Context *cx, Op op, const Array *const *operands, bool live) {
  const Array *a = operands[0], *b = op == OP_NEG ? a : operands[1], *fields[MAX_WIDTH];
  if (!a || !b) return NULL;
  if (is_number(a->type) && is_number(b->type)) return array_apply(cx, op, operands, live);
  const Type *form = is_number(a->type) ? b->type : a->type;
  if (!is_number(b->type) && !type_congruent(form, b->type))
    return fail_null(cx, "the tuples %s and %s do not have the same fields", type_name(form).at,
                     type_name(b->type).at);
  for (int i = 0; i < form->count; i++) {
    const Array *parts[] = {field_of(cx, a, i), field_of(cx, b, i), NULL};
    if (!(fields[i] = record_apply(cx, op, parts, live))) return NULL;
  }
  return record_join(cx, form, fields, live);
}

/* Fields with no name are matched by their place. */
static bool is_same_field(const Type *a, int i, const Type *b, int j) {
  const char *left = a->fields[i].name, *right = b->fields[j].name;
  return left && right ? strcmp(left, right) == 0 : !left && !right && i == j;
}

/* Both lists of fields are in the same order, so one walk matches them. */
const Array *record_complete(Context *cx, const Array *part, const Array *whole) {
  const Array *fields[MAX_WIDTH];
  if (!part || !whole) return NULL;
  const Type *form = whole->type;
  if (is_number(form) || is_number(part->type) || type_congruent(form, part->type)) return part;
  int taken = 0;
  for (int i = 0; i < form->count; i++) {
    fields[i] = array_field(cx, whole, i);
    if (taken < part->type->count && is_same_field(form, i, part->type, taken))
      fields[i] = record_complete(cx, array_field(cx, part, taken++), fields[i]);
    else if (!form->fields[i].name) return part;
  }
  return taken == part->type->count ? record_join(cx, form, fields, true) : part;
}
