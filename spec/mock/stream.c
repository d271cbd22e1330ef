/*
** Streams and events. Work is done when it is asked for, but the host sees it only after a wait:
** until then downloads are held back, and the pinned source of an upload must not change. Nor
** may another stream use the same device memory.
*/

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "mock.h"

#define STREAM_FLAGS 1 /* CU_STREAM_NON_BLOCKING */
#define EVENT_FLAGS 7
#define EVENT_DISABLE_TIMING 2

/* Copies and events are numbered in the order they were asked for, from 1. */
typedef uint64_t Ticket;

typedef struct Copy {
  struct Copy *next;
  Stream *stream;
  Ticket ticket;
  int upload;
  void *host;
  size_t size;
  char bytes[];
} Copy;

struct Stream {
  Object object;
  Ticket settled; /* the host has waited for everything up to this */
};

typedef struct Event {
  Object object;
  unsigned flags;
  Stream *stream; /* may have been destroyed since */
  Ticket ticket;  /* 0 until it is recorded */
  struct timespec time;
} Event;

static Ticket tickets;
static Copy *copies, **last = &copies; /* those in flight, oldest first */

static CUresult hold(Stream *stream, int upload, void *host, const void *bytes, size_t size) {
  Copy *copy = malloc(sizeof *copy + size);
  if (!copy) return CUDA_ERROR_OUT_OF_MEMORY;
  *copy = (Copy){NULL, stream, ++tickets, upload, host, size};
  memcpy(copy->bytes, bytes, size);
  *last = copy;
  last = &copy->next;
  return CUDA_SUCCESS;
}

static void land(Context *context, const Copy *copy) {
  if (!copy->upload) memcpy(copy->host, copy->bytes, copy->size);
  else if (memcmp(copy->host, copy->bytes, copy->size) != 0)
    mock_fault(context, CUDA_ERROR_LAUNCH_FAILED, "pinned memory changed during its upload");
}

/* Completes the stream's work up to 'ticket'. */
static CUresult settle(Context *context, Stream *stream, Ticket ticket) {
  for (last = &copies; *last;) {
    Copy *copy = *last;
    if (copy->stream == stream && copy->ticket <= ticket) {
      *last = copy->next;
      land(context, copy);
      free(copy);
    } else last = &copy->next;
  }
  if (stream->settled < ticket) stream->settled = ticket;
  return context->fault;
}

static int touches(const Copy *copy, const void *host, size_t size) {
  uintptr_t a = (uintptr_t)copy->host, b = (uintptr_t)host;
  return a < b + size && b < a + copy->size;
}

/* Completes every copy that uses these host bytes, which are about to go. */
void mock_finish(Context *context, const void *host, size_t size) {
  for (Copy *copy = copies; copy;) {
    if (touches(copy, host, size)) {
      settle(context, copy->stream, copy->ticket);
      copy = copies;
    } else copy = copy->next;
  }
}

/* The stream's last download in flight to these host bytes, or 0. */
static Ticket lastwrite(const Stream *stream, const void *host, size_t size) {
  Ticket ticket = 0;
  for (const Copy *copy = copies; copy; copy = copy->next)
    if (copy->stream == stream && !copy->upload && touches(copy, host, size)) ticket = copy->ticket;
  return ticket;
}

/* A driver reads pageable memory before it returns, and pinned memory in the stream's order. */
CUresult mock_upload(Context *context, Stream *stream, void *to, const void *from, size_t size,
                     int pinned) {
  if (pinned) {
    TRY(settle(context, stream, lastwrite(stream, from, size)));
    TRY(hold(stream, 1, (void *)from, from, size));
  }
  memcpy(to, from, size);
  return CUDA_SUCCESS;
}

CUresult mock_download(Stream *stream, void *to, const void *from, size_t size) {
  return hold(stream, 0, to, from, size);
}

/* Counts as a piece of the stream's work. */
CUresult mock_use(Context *context, Stream *stream, Use *use) {
  if (use->stream != stream && mock_handle(context, STREAM, use->stream) &&
      use->stream->settled < use->ticket && use->ticket > context->settled)
    return mock_fault(context, CUDA_ERROR_LAUNCH_FAILED,
                      "two streams use one allocation, with no wait between");
  *use = (Use){stream, ++tickets};
  return CUDA_SUCCESS;
}

static CUresult newstream(Context *context, Stream **out) {
  Stream *stream = malloc(sizeof *stream);
  if (!stream) return CUDA_ERROR_OUT_OF_MEMORY;
  stream->settled = tickets; /* covers the events of a destroyed stream at the same address */
  mock_adopt(context, &stream->object, STREAM, stream, 1);
  *out = stream;
  return CUDA_SUCCESS;
}

/* Checks a stream, and replaces NULL with the context's default one. */
CUresult mock_stream(Context *context, Stream **stream) {
  if (*stream)
    return mock_handle(context, STREAM, *stream) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
  if (!context->stream) TRY(newstream(context, &context->stream));
  *stream = context->stream;
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(Stream **stream, unsigned flags) {
  ENTER(context);
  if (!stream || flags & ~STREAM_FLAGS) return CUDA_ERROR_INVALID_VALUE;
  return newstream(context, stream);
}

CUresult cuStreamDestroy_v2(Stream *stream) {
  ENTER(context);
  if (!mock_handle(context, STREAM, stream)) return CUDA_ERROR_INVALID_HANDLE;
  settle(context, stream, tickets);
  mock_forget(&stream->object);
  free(stream);
  return context->fault;
}

CUresult cuStreamSynchronize(Stream *stream) {
  ENTER(context);
  TRY(mock_stream(context, &stream));
  mock_count.waits++;
  return settle(context, stream, tickets);
}

CUresult cuCtxSynchronize(void) {
  ENTER(context);
  mock_count.waits++;
  for (Copy *copy = copies; copy;) {
    if (mock_handle(context, STREAM, copy->stream)) {
      settle(context, copy->stream, tickets);
      copy = copies;
    } else copy = copy->next;
  }
  context->settled = tickets;
  return context->fault;
}

CUresult cuEventCreate(Event **out, unsigned flags) {
  ENTER(context);
  if (!out || flags & ~EVENT_FLAGS) return CUDA_ERROR_INVALID_VALUE;
  Event *event = calloc(1, sizeof *event);
  if (!event) return CUDA_ERROR_OUT_OF_MEMORY;
  event->flags = flags;
  mock_adopt(context, &event->object, EVENT, event, 1);
  *out = event;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(Event *event) {
  ENTER(context);
  if (!mock_handle(context, EVENT, event)) return CUDA_ERROR_INVALID_HANDLE;
  mock_forget(&event->object);
  free(event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(Event *event, Stream *stream) {
  ENTER(context);
  TRY(mock_stream(context, &stream));
  if (!mock_handle(context, EVENT, event)) return CUDA_ERROR_INVALID_HANDLE;
  event->stream = stream;
  event->ticket = ++tickets;
  clock_gettime(CLOCK_MONOTONIC, &event->time);
  return CUDA_SUCCESS;
}

static int ispending(const Context *context, const Event *event) {
  return mock_handle(context, STREAM, event->stream) && event->stream->settled < event->ticket &&
         context->settled < event->ticket;
}

CUresult cuEventSynchronize(Event *event) {
  ENTER(context);
  if (!mock_handle(context, EVENT, event)) return CUDA_ERROR_INVALID_HANDLE;
  mock_count.waits++;
  return ispending(context, event) ? settle(context, event->stream, event->ticket) : CUDA_SUCCESS;
}

static int istimed(const Context *context, const Event *event) {
  return mock_handle(context, EVENT, event) && event->ticket != 0 &&
         !(event->flags & EVENT_DISABLE_TIMING);
}

CUresult cuEventElapsedTime(float *milliseconds, Event *start, Event *end) {
  ENTER(context);
  if (!milliseconds) return CUDA_ERROR_INVALID_VALUE;
  if (!istimed(context, start) || !istimed(context, end)) return CUDA_ERROR_INVALID_HANDLE;
  if (ispending(context, start) || ispending(context, end)) return CUDA_ERROR_NOT_READY;
  *milliseconds = (float)((end->time.tv_sec - start->time.tv_sec) * 1e3 +
                          (end->time.tv_nsec - start->time.tv_nsec) * 1e-6);
  return CUDA_SUCCESS;
}
