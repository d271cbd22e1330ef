/* Nodes: elements that are computed when they are needed. */
#ifndef PN_NODE_H
#define PN_NODE_H

#include "array/array.h"
#include "ir/typed.h"

enum { MAX_OPERANDS = MAX_WIDTH };

/* An operand of a value is listed among its storage's readers. */
typedef struct Operand {
  Array array;
  struct Node *node; /* that it belongs to; NULL for that of a past */
  struct Operand *next, **link;
} Operand;

/* What fusing an expression takes. Shared parts may be counted more than once. */
typedef struct Weight {
  int size; /* instructions */
  int streams, depth;
  int cost;      /* of an element, in additions */
  double pinned; /* stored elements that it keeps alive */
} Weight;

/* What the program's text says will become of a value. It is only a guess. */
typedef struct Outlook {
  int reads;    /* that are still to come; -1 if it is kept where they cannot be counted */
  bool carried; /* from one iteration of a loop to the next, or kept outside the function */
} Outlook;

typedef struct Node {
  Storage *storage;
  Op op; /* OP_ZIP joins the operands' scalars. The result is converted to the storage's type */
  Function *function; /* in place of an operator */
  Word *params;
  bool live;   /* it shows its operands' present contents. If not, it is a value */
  bool window; /* it is its one operand in linear order, and writes go through */
  bool eager;  /* it reads, at some depth, a storage that is exposed to the host */
  Shape shape;
  Weight weight;
  Outlook outlook;
  int consumers;             /* nodes that have taken it as an operand */
  double claimed, computed;  /* elements that those will read, and that kernels have made */
  struct Node *next, **link; /* among the watched values, if `link` is set */
  struct Node **listed;      /* its place among the context's `states`, if it has one */
  uint64_t waiver;           /* see protect_waive */
  bool unstorable;
  int bytes;
  uint64_t walk;    /* the last traversal to visit it */
  int arity, count; /* operands, stretched to the shape; captured arrays follow, as they are */
  Operand operands[];
} Node;

/* What a node does. */
typedef struct Formula {
  Op op;
  const Closure *closure; /* in place of the operator */
  const Type *type;       /* of the elements */
  bool live;
  const Shape *shape; /* that the operands stretch to, along with each other; may be NULL */
} Formula;

Array *node_new(Context *cx, const Formula *formula, const Array *const *operands, int count);
void node_free(Context *cx, Node *node);

/* An operand holds its storage, and unless its node is live it is listed as a reader. */
void operand_attach(Operand *o, const Array *x, Node *node);
void operand_detach(Context *cx, Operand *o);

/* Points an operand at other elements, which nothing will write to. */
void operand_move(Context *cx, Operand *o, const Array *to);

/* Adds the code of a node that has no function. `inputs` lists the scalars of all its operands, and
   `out` takes those of a `type`. */
Requirement node_operate(Code *code, const Node *n, const Type *type, const int *inputs, int *out);

/* An operator, with its operands typed as the manual says. Numbers become arguments. */
Array *array_apply(Context *cx, Op op, const Array *const *operands, bool live);

/* Live forms for algorithms, which use them at once. */
Array *array_unary(Context *cx, Op op, const Array *a);
Array *array_binary(Context *cx, Op op, const Array *a, const Array *b);
Array *array_where(Context *cx, const Array *mask, const Array *a, const Array *b);
Array *array_pair(Context *cx, const Array *a, const Array *b);

/* One element: a number if it is a scalar, and else a 0-d value. */
Array *array_constant(Context *cx, const Type *type, const Word *scalars);

/* The integer `v` in each number of an element. */
Array *array_whole(Context *cx, const Type *type, int64_t v);

/* With f32 for each 16-bit float: `x` itself if it has none, and else a live array. */
const Array *array_widened(Context *cx, const Array *x);

/* As `astype` converts. If live, an array that has the type comes back as it is. */
Array *array_convert(Context *cx, const Array *x, const Type *type, bool live);

/* As a store converts, which refuses to lose a fraction or to make a bool of a number. */
Array *array_admit(Context *cx, const Array *x, const Type *type);

/* A Lua number for a store into this type, which it must fit. */
bool number_admit(Context *cx, Scalar from, Word *w, Scalar to);

/* Fails unless `astype` takes the one type to the other. */
bool type_check_conversion(Context *cx, const Type *from, const Type *to);

/* The type that a Lua number takes beside an array, in arithmetic. */
Scalar number_beside(Scalar number, Scalar array);

#endif
