#include "io/encoding.h"

#include <stdlib.h>
#include <string.h>

#include "io/words.h"

Encoding encoding_packed(const Type *type, bool big_endian) {
  Encoding e = {.type = type, .swapped = big_endian ? UINT64_MAX : 0};
  for (int k = 0; k < type->width; k++) {
    e.offsets[k] = e.size;
    e.size += scalar_size(type->scalars[k]);
  }
  return e;
}

static bool refuse_width(Context *cx) {
  return fail(cx, "an element must hold 1 to %d numbers, in at most 1 MiB", MAX_WIDTH);
}

/* Puts `count` scalars of one encoding into another, `shift` bytes further on. */
static void place(Encoding *to, int at, const Encoding *from, int first, int count, int64_t shift) {
  for (int k = 0; k < count; k++) {
    to->offsets[at + k] = from->offsets[first + k] + shift;
    to->swapped |= (from->swapped >> (first + k) & 1) << (at + k);
  }
}

bool encoding_repeat(Context *cx, Encoding *e, int64_t count) {
  int width = e->type->width;
  if (count < 1 || count > MAX_WIDTH / width || count * e->size > MAX_ENCODING)
    return refuse_width(cx);
  Field fields[MAX_WIDTH];
  Encoding list = {.size = count * e->size};
  for (int k = 0; k < count; k++) {
    fields[k] = (Field){NULL, e->type};
    place(&list, k * width, e, 0, width, k * e->size);
  }
  list.type = type_tuple(cx, fields, (int)count);
  *e = list;
  return list.type;
}

bool members_add(Context *cx, Members *m, const char *name, const Encoding *e, int64_t offset) {
  size_t length = strlen(name);
  if (m->width + e->type->width > MAX_WIDTH || offset < 0 || offset > MAX_ENCODING)
    return refuse_width(cx);
  for (int k = 0; k < m->count; k++)
    if (strcmp(name, m->fields[k].name) == 0)
      return fail(cx, "two fields are named %s", token_name((Token){name, length}).at);
  char *copy = context_alloc(cx, length + 1);
  if (!copy) return false;
  m->fields[m->count] = (Field){memcpy(copy, name, length + 1), e->type};
  m->first[m->count++] = m->width;
  place(&m->all, m->width, e, 0, e->type->width, offset);
  m->width += e->type->width;
  m->all.size = max64(m->all.size, offset + e->size);
  return true;
}

/* A tuple's fields are in the order of their names, whatever the file's. */
bool members_finish(Context *cx, const Members *m, int64_t size, Encoding *e) {
  Field sorted[MAX_WIDTH];
  if (m->count == 0 || size > MAX_ENCODING) return refuse_width(cx);
  if (size < m->all.size) return fail(cx, "a field lies outside its element");
  memcpy(sorted, m->fields, sizeof sorted);
  *e = (Encoding){.type = type_tuple(cx, sorted, m->count), .size = size};
  for (int k = 0; e->type && k < m->count; k++)
    for (int j = 0; j < m->count; j++)
      if (sorted[k].name == m->fields[j].name)
        place(e, type_offset(e->type, k), &m->all, m->first[j], sorted[k].type->width, 0);
  return e->type;
}

void members_free(Members *m) {
  for (int k = 0; k < m->count; k++) free((char *)m->fields[k].name);
}

bool type_is_list(const Type *t) {
  for (int k = 0; k < t->count; k++)
    if (t->fields[k].name || t->fields[k].type != t->fields[0].type) return false;
  return !is_number(t);
}

bool type_check_struct(Context *cx, const Type *t) {
  for (int k = 0; !is_number(t) && k < t->count; k++) {
    const Type *field = t->fields[k].type;
    while (type_is_list(field)) field = field->fields[0].type;
    if (!t->fields[k].name)
      return fail(cx, "the fields of a saved tuple need names; give them with pn.zip {x = ..}");
    if (!is_number(field) && !field->fields[0].name)
      return fail(cx, "the list in field '%.60s' must have one type to be saved, but is %s",
                  t->fields[k].name, type_name(field).at);
    if (!type_check_struct(cx, field)) return false;
  }
  return true;
}
