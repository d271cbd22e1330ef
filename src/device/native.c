#include "device/native.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/cache.h"
#include "ir/maths.h"

enum { COMPILE_SECONDS = 120, MAX_ARGUMENTS = 40 };

/* clang-format off */
static const char *const flags[] = {
    "-std=gnu11", "-O3", "-shared", "-fPIC", "-nostdlib", "-w", "-pipe", "-fwrapv",
    "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing",
    "-fno-stack-protector", "-fopenmp-simd", "-Wl,-z,noexecstack", "-Wl,--as-needed",
};
/* clang-format on */

/* The flags allow just what ir/maths.c looks for in a processor. */
const InstructionSet instruction_sets[] = {
#if defined __x86_64__
    {"x86-64", 0, false, {"-march=x86-64"}},
    {"x86-64", 0, true, {"-march=x86-64", "-DFUSED_MATHS=1"}},
    {"avx2", 256, true, {"-march=x86-64", "-mavx2", "-mfma"}},
    {"avx512",
     512,
     true,
     {"-march=x86-64", "-mfma", "-mavx512dq", "-mavx512bw", "-mavx512vl",
      "-mprefer-vector-width=512"}},
#elif defined __aarch64__
    {"aarch64", 128, true, {"-march=armv8-a"}},
#else
    {"baseline", 0, false, {NULL}},
#endif
    {NULL}};

bool instruction_set_suits(const InstructionSet *set) {
  int bits = maths_vector_bits();
  return set->vector_bits <= bits && set->fused_maths == (bits > 0);
}

typedef struct CompilerCommand {
  Path compiler;
  int count;
  const char *argv[MAX_ARGUMENTS];
} CompilerCommand;

static void add(CompilerCommand *c, const char *argument) {
  c->argv[c->count++] = argument;
  c->argv[c->count] = NULL;
}

/* The vectors must be those of the interpreter's maths routines, or narrower. */
static void add_instruction_set(CompilerCommand *c, const InstructionSet *set) {
  int bits = maths_vector_bits();
  for (int k = 0; set && set->flags[k]; k++) add(c, set->flags[k]);
  if (set || bits < 256) return;
  add(c, "-march=native");
  add(c, bits == 512 ? "-mprefer-vector-width=512" : "-mno-avx512f");
}

/* The compiler's own library has the operations that an instruction set lacks. */
static bool compose(Context *cx, CompilerCommand *c, const InstructionSet *set, const char *input,
                    const char *output) {
  const char *name = cx->settings.compiler ? cx->settings.compiler : "cc";
  if (!process_find(name, &c->compiler))
    return fail(cx, "cannot find the C compiler \"%.200s\"; install it, or name one in PERILUNE_CC",
                name);
  c->count = 0;
  add(c, c->compiler.at);
  for (int i = 0; i < COUNT_OF(flags); i++) add(c, flags[i]);
  add_instruction_set(c, set);
  add(c, input);
  for (int i = 0; i < MATHS_LIBRARIES; i++)
    if (maths_library(i)) add(c, maths_library(i));
  add(c, "-lgcc");
  add(c, "-o");
  add(c, output);
  return true;
}

bool native_identify(Context *cx, const InstructionSet *set, Text *identity) {
  CompilerCommand c;
  if (!compose(cx, &c, set, "", "")) return false;
  cache_identify(identity, c.compiler.at);
  for (int i = 1; i < c.count; i++) text_bytes(identity, c.argv[i], strlen(c.argv[i]) + 1);
  return true;
}

static bool make_folder_in(const char *parent, Path *folder) {
  return parent && *parent == '/' && path_format(folder, "%s/perilune-XXXXXX", parent) &&
         mkdtemp(folder->at);
}

static bool make_folder(Context *cx, Path *folder) {
  return make_folder_in(getenv("TMPDIR"), folder) || make_folder_in("/tmp", folder) ||
         fail(cx, "cannot make a temporary folder: %s; set TMPDIR", strerror(errno));
}

/* A compiler may leave more than it was asked for. */
static void remove_folder(const Path *folder) {
  DIR *dir = opendir(folder->at);
  for (struct dirent *file; dir && (file = readdir(dir));) unlinkat(dirfd(dir), file->d_name, 0);
  if (dir) closedir(dir);
  rmdir(folder->at);
}

static bool put(Context *cx, const Path *folder, const char *name, const Text *t, Path *path) {
  return (path_format(path, "%s/%s", folder->at, name) &&
          file_replace(path->at, t->at, t->length)) ||
         fail(cx, "cannot write in %.500s: %s", folder->at, strerror(errno));
}

static Path output_of(const Compilation *c) {
  Path output;
  path_format(&output, "%s/k.so", c->folder.at);
  return output;
}

bool native_start(Context *cx, Compilation *c, const Text *source, const InstructionSet *set,
                  bool low_priority) {
  CompilerCommand command;
  if (!make_folder(cx, &c->folder)) return false;
  Path input, output = output_of(c);
  bool ok = put(cx, &c->folder, "kernel.c", source, &input) &&
            compose(cx, &command, set, input.at, output.at) &&
            process_start(cx, &c->process, command.argv, &c->folder, low_priority);
  if (ok) c->compiler = command.compiler;
  else remove_folder(&c->folder);
  return ok;
}

/* The loader maps what the headers describe, and the first touch past the end of a file is a
   SIGBUS. A linker writes the table of sections last. */
static bool is_whole(const Text *binary) {
  ElfW(Ehdr) head;
  ElfW(Phdr) segment;
  size_t size = binary->length;
  if (size < sizeof head || memcmp(binary->at, ELFMAG, SELFMAG) != 0) return false;
  memcpy(&head, binary->at, sizeof head);
  if (head.e_shoff > size || (size_t)head.e_shnum * head.e_shentsize > size - head.e_shoff ||
      head.e_phoff > size || head.e_phnum * sizeof segment > size - head.e_phoff)
    return false;
  for (size_t k = 0; k < head.e_phnum; k++) {
    memcpy(&segment, binary->at + head.e_phoff + k * sizeof segment, sizeof segment);
    if (segment.p_offset > size || segment.p_filesz > size - segment.p_offset) return false;
  }
  return true;
}

static bool fetch(Context *cx, const Compilation *c, const Text *log, Text *binary) {
  Path made = output_of(c);
  if (file_read(NULL, made.at, binary))
    return is_whole(binary) ||
           fail(cx, "cannot load a kernel: %.200s made no whole library", c->compiler.at);
  if (!text_check(cx, binary)) return false;
  if (errno != ENOENT) return fail(cx, "cannot read %.500s: %s", made.at, strerror(errno));
  return fail(cx, "%.200s made no kernel (see PERILUNE_CC): %.700s", c->compiler.at,
              log->at ? log->at : "no output");
}

bool native_finish(Context *cx, Compilation *c, Text *binary) {
  Text log = {0};
  bool ok = process_finish(cx, &c->process, c->compiler.at, COMPILE_SECONDS, &log) &&
            fetch(cx, c, &log, binary);
  text_free(&log);
  remove_folder(&c->folder);
  return ok;
}

/* The loader takes two files of one name to be the same, and descriptors are reused. So the path
   spells the binary's hash, in steps that lead nowhere. It avoids "self", which a debugger would
   take to mean itself. */
static bool name_descriptor(int fd, uint64_t hash, Path *path) {
  char process[24] = "", steps[2 * 64 + 1], *end = steps;
  for (int i = 0; i < 64; i++) end = stpcpy(end, hash >> i & 1 ? "./" : "/");
  return readlink("/proc/self", process, sizeof process - 1) > 0 &&
         path_format(path, "/proc/%s/fd/%s%d", process, steps, fd);
}

static void *open_from_memory(const Text *binary, uint64_t hash) {
  Path path;
  int fd = memfd_create("perilune-kernel", MFD_CLOEXEC);
  if (fd < 0) return NULL;
  bool ready = file_fits(binary->length) &&
               write(fd, binary->at, binary->length) == (ssize_t)binary->length &&
               name_descriptor(fd, hash, &path);
  void *library = ready ? dlopen(path.at, RTLD_NOW | RTLD_LOCAL) : NULL;
  close(fd);
  return library;
}

/* For systems that have no /proc, or that run no code from memory. */
static void *open_from_file(Context *cx, const Text *binary, uint64_t hash) {
  Path folder, path;
  char name[24];
  void *library = NULL;
  if (!make_folder(cx, &folder)) return NULL;
  snprintf(name, sizeof name, "%016" PRIx64 ".so", hash);
  if (put(cx, &folder, name, binary, &path) && !(library = dlopen(path.at, RTLD_NOW | RTLD_LOCAL)))
    context_error(cx, "cannot load a kernel: %s", dlerror());
  remove_folder(&folder);
  return library;
}

/* What runs is a private copy of the bytes that were checked. */
bool native_load(Context *cx, Program *p, const Text *binary) {
  uint64_t hash = hash_bytes(binary->at, binary->length, 0);
  if (!is_whole(binary)) return fail(cx, "cannot load a kernel: it is no whole library");
  p->handle = open_from_memory(binary, hash);
  if (!p->handle) p->handle = open_from_file(cx, binary, hash);
  if (!p->handle) return false;
  p->entry = dlsym(p->handle, "run");
  if (p->entry) return true;
  native_unload(p);
  return fail(cx, "cannot load a kernel: it has no entry point");
}

void native_unload(Program *p) { dlclose(p->handle); }

Program *native_program(Context *cx, const Text *binary) {
  Program *p = context_alloc(cx, sizeof *p);
  if (!p) return NULL;
  *p = (Program){.device = device_cpu(cx), .max_threads = 1, .threads = 1};
  if (native_load(cx, p, binary)) return p;
  free(p);
  return NULL;
}
