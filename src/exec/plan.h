/*
** A plan: lowered IR with the buffers and numbers that it is to run on. A context has one, which
** each launch fills anew. Past a limit, additions are dropped and plan_finish fails.
*/
#ifndef PN_PLAN_H
#define PN_PLAN_H

#include "codegen/key.h"
#include "device/device.h"
#include "ir/shape.h"

enum { MAX_STREAMS = 250, MAX_BUFFERS = 120, MAX_PARAMS = 4096 };

/* A scalar for each index of the domain, found without any IR. */
typedef struct Stream {
  Scalar type;
  int buffer; /* with NO_BUFFER, an input counts, and an output goes to the CPU's tile */
  Layout layout;
} Stream;

/* A place that can raise. An index check carries one value: the index, from 0. */
typedef struct ErrorSite {
  const char *message; /* a template; see ir/message.h */
  int dimension;       /* of an index check, from 1, or LINEAR_INDEX; otherwise 0 */
  int64_t size;        /* along that dimension */
  int64_t shift;       /* of an offset axis, from one that begins at 1 */
} ErrorSite;

enum { LINEAR_INDEX = -1 };

/* The failure of one element. */
typedef struct Fault {
  int site;
  Word values[MAX_CHECK_VALUES];
} Fault;

typedef struct Plan {
  Device *device;
  Shape domain;
  Code element, combine; /* the latter may be empty */
  Order order;
  Traits traits; /* of both, once finished */
  int inputs, outputs, buffer_count, param_count, site_count;
  bool full;
  bool in_place; /* it changes an array that exists, so once begun it must run to its end */
  bool by_rows;  /* its operator joins whole rows, and not neighbours */
  Stream streams[MAX_STREAMS]; /* inputs, then outputs */
  Buffer *buffers[MAX_BUFFERS];
  Scalar buffer_types[MAX_BUFFERS];
  uint64_t params[MAX_PARAMS];
  const int64_t *param_sources[MAX_PARAMS]; /* see plan_field */
  ErrorSite sites[UINT16_MAX];
  int scratch[MAX_CODE];
  Ins room[2][MAX_CODE];
  KernelKey *key; /* room for the largest */
} Plan;

Plan *plan_begin(Context *cx, Device *device, const Shape *domain);
void plan_close(Context *cx);

/* These give the number of what they add, or of its equal if that is there. */
int plan_buffer(Plan *p, Buffer *buffer, Scalar type);
int plan_buffer_from(Plan *p, Buffer *buffer, Scalar type, int first);
int plan_input(Plan *p, Scalar type, int buffer, const Layout *layout);

int plan_param(Plan *p, Word w);

/* A parameter for a size or a stride, shared with any that was read from the same field. Equal
   values alone would not do, as a kernel must serve for all sizes. */
int plan_field(Plan *p, const int64_t *field);

int plan_site(Plan *p, ErrorSite site);

/* Fails if a limit was passed. */
bool plan_check(Context *cx, const Plan *p);

/* Ends the routines: drops what they do not use, and checks that the device can run the rest. */
bool plan_finish(Context *cx, Plan *p);

/* Outputs come after plan_finish, one for each OUTPUT of the element. */
void plan_output(Plan *p, Scalar type, int buffer, const Layout *layout);

/* Exchanges two dimensions of the domain, in a plan whose elements may come in any order. */
void plan_swap(Plan *p, int a, int b);

/* Orders the dimensions of such a plan as its outputs lie in memory. */
void plan_orient(Plan *p);

/* Merges the dimensions of the domain, once all streams are there. */
bool plan_merge(Context *cx, Plan *p);

/* Starts p->key with the routines chosen, and with the element its streams. The caller adds any
   later lists of args in order, ending with plan_list_buffers. */
KernelKey *plan_key(Plan *p, const Skeleton *skeleton, bool element, bool combine);
void key_add(KernelKey *r, List list, Scalar type, int buffer);
void plan_list_buffers(const Plan *p, KernelKey *r, int count);

/* Fails with the message of a fault. */
bool plan_raise(Context *cx, const Plan *p, const Fault *fault);

#endif
