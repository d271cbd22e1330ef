/*
** The elements of an array as a file holds them: whole structs, row by row or column by column.
** Arrays keep each scalar in a plane of its own, column by column. The two are converted a block at
** a time, so that memory holds little more than the array.
*/
#ifndef PN_IO_DATASET_H
#define PN_IO_DATASET_H

#include "array/array.h"
#include "io/encoding.h"
#include "io/stream.h"

typedef struct Dataset {
  Encoding encoding;
  Shape shape;
  bool row_major;
  int64_t chunk[MAX_DIMS]; /* if not 0, blocks are made of boxes of this shape */
} Dataset;

/* Without chunks, each block follows the last in the file. */
typedef struct Block {
  int64_t first[MAX_DIMS];
  Shape shape;
  void *bytes; /* its elements, in the file's order */
  int64_t size;
} Block;

/* Fills or writes out the bytes of a block, or fails with a message. */
typedef bool BlockMover(void *data, const Block *block);

/* A packed array on the CPU that lives nowhere. */
Array *dataset_read(Context *cx, const Dataset *d, BlockMover *read, void *data);

/* Takes a packed array on the CPU, and a dataset with its type and shape. */
bool dataset_write(Context *cx, const Dataset *d, const Array *host, BlockMover *write, void *data);

/* Goes through the blocks that reading would, with no array. It is not a step of the call. */
bool dataset_scan(Context *cx, const Dataset *d, BlockMover *visit, void *data);

/* The dataset that holds an array with no gaps. */
Dataset dataset_of(const Array *x, bool row_major);

/* Fails unless what is left of the input could hold it. */
bool dataset_check_size(const Input *in, const Dataset *d);

/* These take the elements that come next, and leave the input anywhere.
   The second maps them, as a read-only view on the CPU. */
Array *dataset_get(Input *in, const Dataset *d);
Array *dataset_map(Input *in, const Dataset *d);

bool dataset_put(Context *cx, const Dataset *d, const Array *host, FILE *file);

#endif
