/* DLPack tensors. Dimension d of a tensor is dimension d of its array, whatever the strides. */
#ifndef PN_TENSOR_H
#define PN_TENSOR_H

#include "array/array.h"

/* A DLManagedTensorVersioned, or else a DLManagedTensor. */
typedef struct Tensor {
  void *managed;
  bool versioned;
} Tensor;

/* An array over a tensor's memory.
   It owns the tensor only after tensor_adopt, which cannot fail. */
Array *tensor_import(Context *cx, Tensor tensor);
void tensor_adopt(const Array *x, Tensor tensor);

/* A tensor over the memory of `x`. Its deleter may run on any thread, and outlive the context. */
void *tensor_export(Context *cx, const Array *x, bool versioned);

/* Lets go of the arrays whose tensors have been deleted. */
void tensors_reap(Context *cx);

/* Closes the machine: now, or else when the last tensor is deleted. */
void tensors_close(Context *cx);

#endif
