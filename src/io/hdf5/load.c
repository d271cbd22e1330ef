/* Loading HDF5 and NetCDF-4: the parent's side of wire.h. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/watch.h"
#include "io/hdf5/wire.h"

enum { POLL_MILLISECONDS = 20, PIPE_SIZE = 1 << 20, LONGEST_STRING = 1 << 24 };

typedef struct Receiver {
  Context *cx;
  Archive *archive;
  Input pipe;
  int fd;
  pid_t child; /* 0 once it is reaped */
  bool ended;  /* the child has sent its last note */
  Text name, message;
} Receiver;

static bool garbled(Receiver *r) {
  return fail(r->cx, "the file is damaged: the HDF5 library crashed or stalled on it");
}

/* Waits for the child, and gives its status. A host that reaps children itself hides that. */
static int reap(Receiver *r) {
  int status = 0;
  while (r->child > 0 && waitpid(r->child, &status, 0) < 0 && errno == EINTR) continue;
  r->child = 0;
  return status;
}

/* The file is not to blame if the child could not write, or was killed from outside. */
static bool ended_early(Receiver *r) {
  int status = reap(r);
  if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
    return fail(r->cx, "the process that reads it failed: %s", strerror(WEXITSTATUS(status)));
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
    return fail(r->cx, "the process that reads it was killed, perhaps for want of memory");
  return garbled(r);
}

static int64_t pull_pipe(Input *in, void *to, int64_t n) {
  Receiver *r = in->source;
  while (watch_check(r->cx)) {
    if (poll(&(struct pollfd){r->fd, POLLIN, 0}, 1, POLL_MILLISECONDS) <= 0) continue;
    ssize_t got = read(r->fd, to, (size_t)n);
    if (got > 0) return got;
    if (got < 0 && errno == EINTR) continue;
    if (got == 0) ended_early(r);
    else context_error(r->cx, "%s", strerror(errno));
    break;
  }
  return -1;
}

static bool receive_string(Receiver *r, Text *t) {
  int64_t length;
  if (!input_get(&r->pipe, &length, sizeof length)) return false;
  if (length < 0 || length > LONGEST_STRING) return garbled(r);
  t->length = 0;
  char *to = text_extend(t, (size_t)length);
  return text_check(r->cx, t) && input_get(&r->pipe, to, length);
}

/* Its message becomes the context's. */
static bool receive_note(Receiver *r, Note *note) {
  if (!input_get(&r->pipe, note, sizeof *note) || !receive_string(r, &r->name) ||
      !receive_string(r, &r->message))
    return false;
  if (r->message.length) context_error(r->cx, "%s", r->message.at);
  r->ended = *note == NOTE_FAULT || *note == NOTE_END;
  return *note != NOTE_FAULT;
}

static const Type *receive_type(Receiver *r, int depth);

static const Type *receive_tuple(Receiver *r, int count, int depth) {
  Text names[MAX_WIDTH] = {0};
  Field fields[MAX_WIDTH];
  bool ok = true;
  for (int k = 0; ok && k < count; k++) {
    ok = receive_string(r, &names[k]) && (fields[k].type = receive_type(r, depth + 1));
    fields[k].name = names[k].length ? names[k].at : NULL;
  }
  const Type *type = ok ? type_tuple(r->cx, fields, count) : NULL;
  for (int k = 0; k < count; k++) text_free(&names[k]);
  return type;
}

static const Type *receive_type(Receiver *r, int depth) {
  int count;
  if (!input_get(&r->pipe, &count, sizeof count)) return NULL;
  if (count > 0 && count <= MAX_WIDTH && depth < MAX_NESTING) return receive_tuple(r, count, depth);
  if (count == 0 && !receive_string(r, &r->message)) return NULL;
  const Type *type = count == 0 ? type_named(r->message.at) : NULL;
  if (!type) garbled(r);
  return type;
}

/* The library may have spoilt the child's memory. */
static bool is_sound(const Description *described) {
  const Dataset *d = &described->dataset;
  const Encoding *e = &d->encoding;
  bool sound = d->shape.rank >= 0 && d->shape.rank <= MAX_DIMS && e->size <= MAX_ENCODING &&
               described->packing.gap_count <= MAX_GAPS && described->whole.rank == d->shape.rank;
  for (int k = 0; sound && k < d->shape.rank; k++)
    sound = d->shape.size[k] >= 0 && described->whole.size[k] >= d->shape.size[k];
  for (int k = 0; sound && k < e->type->width; k++)
    sound = e->offsets[k] >= 0 && e->offsets[k] <= e->size - scalar_size(e->type->scalars[k]);
  return sound;
}

static bool receive_block(void *receiver, const Block *b) {
  Receiver *r = receiver;
  Note note;
  return receive_note(r, &note) && (note == NOTE_BLOCK || garbled(r)) &&
         input_get(&r->pipe, b->bytes, b->size);
}

static Array *receive_array(Receiver *r) {
  Description d;
  Input *in = r->archive->in;
  if (!input_get(&r->pipe, &d, sizeof d) || !(d.dataset.encoding.type = receive_type(r, 0)) ||
      !(is_sound(&d) || garbled(r)) || !shape_check(r->cx, &d.dataset.shape) ||
      !shape_check(r->cx, &d.whole))
    return NULL;
  Array *x = d.offset < 0               ? dataset_read(r->cx, &d.dataset, receive_block, r)
             : input_seek(in, d.offset) ? dataset_get(in, &d.dataset)
                                        : NULL;
  return x ? netcdf_unpack(r->cx, &d.packing, x, &d.whole) : NULL;
}

static bool add_array(Receiver *r) {
  Text name = r->name;
  r->name = (Text){0};
  bool ok = archive_add(r->archive, name.at, receive_array(r), false);
  text_free(&name);
  return ok;
}

static bool receive_all(Receiver *r) {
  for (Note note; receive_note(r, &note);) {
    if (note == NOTE_END) return true;
    if (note == NOTE_UNWANTED) archive_wants(r->archive, r->name.at);
    else if (!(note == NOTE_ARRAY     ? add_array(r)
               : note == NOTE_FOREIGN ? archive_add(r->archive, r->name.at, NULL, true)
                                      : garbled(r)))
      return false;
  }
  return false;
}

/* The child runs none of the host's handlers, leaves no core file, and prints nothing. */
static _Noreturn void run_child(Archive *a, bool netcdf, FILE *pipe) {
  static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPIPE, SIGPROF};
  sigset_t blocked;
  sigfillset(&blocked);
  for (int k = 0; k < COUNT_OF(fatal); k++) {
    signal(fatal[k], SIG_DFL);
    sigdelset(&blocked, fatal[k]);
  }
  sigprocmask(SIG_SETMASK, &blocked, NULL);
  prctl(PR_SET_DUMPABLE, 0);
  if (fileno(pipe) != STDERR_FILENO) close(STDERR_FILENO);
  hdf5_walk(a, netcdf, pipe);
  _exit(fflush(pipe) == 0 && !ferror(pipe) ? 0 : errno);
}

/* The session keeps other threads out of the library while it is copied. */
static bool start_child(Receiver *r, bool netcdf) {
  Session s;
  int ends[2];
  if (r->cx->limits.no_compiler)
    return fail(r->cx, "HDF5 is read in a child process, and the host allows none to start");
  if (!session_begin(&s, r->cx)) return false;
  if (pipe2(ends, O_CLOEXEC) != 0) return session_end(&s, fail(r->cx, "%s", strerror(errno)));
  fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
  r->fd = ends[0];
  FILE *pipe = fdopen(ends[1], "wb");
  r->child = pipe ? fork() : -1;
  bool ok = r->child >= 0 || fail(r->cx, "cannot start a process to read it: %s", strerror(errno));
  if (r->child <= 0) close(ends[0]);
  if (r->child == 0) run_child(r->archive, netcdf, pipe);
  if (pipe) fclose(pipe);
  else close(ends[1]);
  return session_end(&s, ok);
}

static bool load(Archive *a, bool netcdf) {
  Context *cx = a->in->cx;
  Receiver r = {cx, a, .pipe = {.cx = cx, .source = &r, .pull = pull_pipe}};
  char magic[3] = {0};
  if (input_read(a->in, magic, sizeof magic) < 0) return false;
  if (memcmp(magic, "CDF", sizeof magic) == 0)
    return fail(cx, "this is classic NetCDF, not NetCDF-4; convert it with nccopy -k nc4");
  if (!start_child(&r, netcdf)) return false;
  bool ok = receive_all(&r);
  if (!r.ended && r.child > 0) kill(r.child, SIGKILL);
  close(r.fd);
  reap(&r);
  text_free(&r.name);
  text_free(&r.message);
  return ok;
}

bool hdf5_load(Archive *a) { return load(a, false); }
bool netcdf_load(Archive *a) { return load(a, true); }
