/*
** A zone: memory for one piece of work, freed all at once at its end. An allocation that fails
** abandons the work, so nothing in it checks for NULL, and it must hold nothing else to free.
*/
#ifndef PN_ZONE_H
#define PN_ZONE_H

#include "base/context.h"

typedef struct Zone Zone;

/* Calls `work` with a new zone. Gives false if memory ran out, and says so in `cx`, if given. */
bool zone_run(Context *cx, void (*work)(Zone *z, void *arg), void *arg);

/* The bytes are zero. */
void *zone_alloc(Zone *z, size_t bytes);

#define ZONE_NEW(z, T, count) ((T *)zone_alloc(z, sizeof(T) * (size_t)(count)))

int *zone_ints(Zone *z, int count, int value);

/* A stack of integers. The empty one is NULL. */
typedef struct IntList {
  int item;
  struct IntList *next;
} IntList;

void list_push(Zone *z, IntList **list, int item);

static inline int list_pop(IntList **list) {
  int item = (*list)->item;
  *list = (*list)->next;
  return item;
}

#endif
