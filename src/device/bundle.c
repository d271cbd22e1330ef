/*
** A bundle is a heading, its entries, each followed by a shared object, and a checksum of all that.
** The checksum finds damage. It is no signature: a bundle is trusted as any library is.
*/
#include "device/bundle.h"

#include <stdlib.h>
#include <string.h>

#include "base/version.h"
#include "base/watch.h"
#include "device/cache.h"
#include "device/machine.h"
#include "device/native.h"

#define MAGIC "Perilune kernels"

enum { NAME_BYTES = 16, MAX_PARALLEL = 16, MAX_NOTED = 1024, BYTES_PER_LINE = 24 };

/* Every version starts so. */
typedef struct BundleHeading {
  char magic[BUNDLE_MAGIC_BYTES];
  char version[NAME_BYTES];
} BundleHeading;

typedef struct BundleEntry {
  Digest source;
  char set[NAME_BYTES];
  uint64_t fused_maths, size;
} BundleEntry;

typedef struct BundledCode {
  struct BundledCode *next;
  Digest source;
  const InstructionSet *set;
  Text binary;
} BundledCode;

typedef struct Bundles {
  int loaded;
  BundledCode *code;
  Text noted;
  int noted_count; /* once it is past MAX_NOTED, no more are kept */
} Bundles;

static bool same_digest(Digest a, Digest b) { return a.high == b.high && a.low == b.low; }

static Bundles *open_bundles(Context *cx) {
  if (!cx->machine->bundles) cx->machine->bundles = context_zalloc(cx, sizeof(Bundles));
  return cx->machine->bundles;
}

/* The first of `sources` that has this text, or NULL. */
static const char *find_source(const Text *sources, const char *text) {
  for (size_t at = 0; at < sources->length; at += strlen(sources->at + at) + 1)
    if (strcmp(sources->at + at, text) == 0) return sources->at + at;
  return NULL;
}

bool bundle_note(Context *cx, const Text *source) {
  Bundles *b = open_bundles(cx);
  if (!b) return false;
  if (b->noted_count > MAX_NOTED || find_source(&b->noted, source->at)) return true;
  text_bytes(&b->noted, source->at, source->length + 1);
  bool added = text_check(cx, &b->noted);
  b->noted.failed = false; /* the text is as it was, and the next call may fare better */
  b->noted_count += added;
  return added;
}

/* Making. Several compilers run at once, and what they make goes through the disk cache. */

typedef struct BundleTask {
  BundleEntry entry;
  Digest key;
  Compilation compilation;
} BundleTask;

typedef struct Bundler {
  Context *cx;
  Text *bundle;
  bool ok;
  int started, finished;
  BundleTask tasks[MAX_PARALLEL];
} Bundler;

static void add_entry(Text *bundle, BundleEntry entry, const Text *binary) {
  entry.size = binary->length;
  text_bytes(bundle, &entry, sizeof entry);
  text_bytes(bundle, binary->at, binary->length);
}

/* After a failure, the message is that of the first. */
static void finish_task(Bundler *m) {
  BundleTask *task = &m->tasks[m->finished++ % MAX_PARALLEL];
  Context cancelled = {.watch.interrupt = 1};
  Text binary = {0};
  bool made = native_finish(m->ok ? m->cx : &cancelled, &task->compilation, &binary);
  m->ok = m->ok && made;
  if (m->ok) add_entry(m->bundle, task->entry, &binary);
  if (m->ok && m->cx->settings.cache_dir) cache_put(m->cx->settings.cache_dir, task->key, &binary);
  text_free(&binary);
}

static bool find_key(Context *cx, BundleTask *task, const InstructionSet *set) {
  Text identity = {0};
  text_bytes(&identity, &task->entry, sizeof task->entry);
  bool ok = native_identify(cx, set, &identity) && text_check(cx, &identity);
  if (ok) task->key = hash_digest(identity.at, identity.length, 0);
  text_free(&identity);
  return ok;
}

static void start_task(Bundler *m, const Text *source, const InstructionSet *set) {
  Context *cx = m->cx;
  Text binary = {0};
  if (m->started - m->finished == min64(cx->settings.threads, MAX_PARALLEL)) finish_task(m);
  BundleTask *task = &m->tasks[m->started % MAX_PARALLEL];
  task->entry = (BundleEntry){hash_digest(source->at, source->length, 0), "", set->fused_maths, 0};
  memcpy(task->entry.set, set->name, strlen(set->name));
  m->ok = m->ok && watch_check(cx) && find_key(cx, task, set);
  if (m->ok && cx->settings.cache_dir && cache_get(cx->settings.cache_dir, task->key, &binary)) {
    add_entry(m->bundle, task->entry, &binary);
  } else if (m->ok) {
    m->ok = native_start(cx, &task->compilation, source, set, false);
    m->started += m->ok;
    cx->counters.compiles += m->ok;
  }
  text_free(&binary);
}

static bool is_named(const InstructionSet *set, const char *const *sets, int count) {
  for (int k = 0; k < count; k++)
    if (strcmp(sets[k], set->name) == 0) return true;
  return count == 0;
}

bool bundle_check_sets(Context *cx, const char *const *sets, int count) {
  for (int k = 0; k < count; k++) {
    const InstructionSet *set = instruction_sets;
    while (set->name && strcmp(set->name, sets[k]) != 0) set++;
    if (set->name) continue;
    context_error(cx, "there is no target '%.100s'; this build has", sets[k]);
    for (set = instruction_sets; set->name; set++)
      if (set == instruction_sets || strcmp(set->name, set[-1].name) != 0)
        context_error(cx, "%s \"%s\"", cx->message, set->name);
    return false;
  }
  return true;
}

static int add_sources(Bundler *m, const Text *sources, const char *const *sets, int count) {
  int different = 0;
  for (size_t at = 0; at < sources->length && m->ok; at += strlen(sources->at + at) + 1) {
    Text source = {.at = sources->at + at, .length = strlen(sources->at + at)};
    if (find_source(sources, source.at) != source.at) continue;
    different++;
    for (const InstructionSet *set = instruction_sets; set->name; set++)
      if (is_named(set, sets, count)) start_task(m, &source, set);
  }
  return different;
}

int bundle_make(Context *cx, const Text *sources, const char *const *sets, int count,
                Text *bundle) {
  BundleHeading heading = {.version = VERSION};
  bool allowed = !cx->limits.no_compiler || fail(cx, "the host allows no compiler");
  const Bundles *b = allowed ? open_bundles(cx) : NULL;
  bool whole =
      b && (b->noted_count <= MAX_NOTED ||
            fail(cx, "more than %d programs were compiled, and the rest were not kept", MAX_NOTED));
  Bundler *m = whole ? context_zalloc(cx, sizeof *m) : NULL;
  if (!m) return -1;
  m->cx = cx;
  m->bundle = bundle;
  m->ok = true;
  memcpy(heading.magic, MAGIC, sizeof heading.magic);
  text_bytes(bundle, &heading, sizeof heading);
  int made = add_sources(m, sources, sets, count);
  made += add_sources(m, &b->noted, sets, count);
  while (m->finished < m->started) finish_task(m);
  bool ok = m->ok && text_check(cx, bundle);
  free(m);
  if (!ok) return -1;
  Digest sum = hash_digest(bundle->at, bundle->length, 0);
  text_bytes(bundle, &sum, sizeof sum);
  return text_check(cx, bundle) ? made : -1;
}

void bundle_write_c(Text *t, const Text *bundle) {
  text_add(t, "/* Made by pn.savekernels. Pass these to perilune_load_kernels. */\n"
              "#include <stddef.h>\n\n"
              "#ifdef __cplusplus\nextern \"C\" {\n#endif\n"
              "extern const unsigned char perilune_kernels[];\n"
              "extern const size_t perilune_kernels_size;\n"
              "#ifdef __cplusplus\n}\n#endif\n\n"
              "const unsigned char perilune_kernels[] = {");
  for (size_t k = 0; k < bundle->length; k++)
    text_format(t, "%s%d,", k % BYTES_PER_LINE ? "" : "\n", (unsigned char)bundle->at[k]);
  text_add(t, "\n};\nconst size_t perilune_kernels_size = sizeof perilune_kernels;\n");
}

/* Loading. */

bool bundle_has_magic(const void *bytes, size_t size) {
  return size >= BUNDLE_MAGIC_BYTES && memcmp(bytes, MAGIC, BUNDLE_MAGIC_BYTES) == 0;
}

static bool check_bundle(Context *cx, const char *bytes, size_t size) {
  BundleHeading heading;
  Digest sum;
  if (!bundle_has_magic(bytes, size)) return fail(cx, "this is not a bundle of kernels");
  bool whole = size >= sizeof heading + sizeof sum;
  if (whole && strncmp(bytes + sizeof heading.magic, VERSION, NAME_BYTES) != 0)
    return fail(cx, "the bundle is from another version of Perilune than %s; make it again",
                VERSION);
  if (whole) memcpy(&sum, bytes + size - sizeof sum, sizeof sum);
  return (whole && same_digest(sum, hash_digest(bytes, size - sizeof sum, 0))) ||
         fail(cx, "the bundle is damaged or cut short; make it again");
}

/* Reads the entry at `*at`, and moves past its binary. */
static bool next_entry(const char **at, const char *end, BundleEntry *entry) {
  if ((size_t)(end - *at) < sizeof *entry) return false;
  memcpy(entry, *at, sizeof *entry);
  if (entry->size > (size_t)(end - *at) - sizeof *entry) return false;
  *at += sizeof *entry + entry->size;
  return true;
}

static const InstructionSet *usable_set(const BundleEntry *entry) {
  for (const InstructionSet *set = instruction_sets; set->name; set++)
    if (strncmp(entry->set, set->name, NAME_BYTES) == 0 && entry->fused_maths == set->fused_maths)
      return instruction_set_suits(set) ? set : NULL;
  return NULL;
}

static BundledCode *find_code(const Bundles *b, Digest source) {
  BundledCode *code = b ? b->code : NULL;
  while (code && !same_digest(code->source, source)) code = code->next;
  return code;
}

static bool keep_code(Context *cx, Bundles *b, const BundleEntry *entry, const char *binary) {
  BundledCode *code = find_code(b, entry->source);
  const InstructionSet *set = usable_set(entry);
  Text copy = {0};
  if (code && code->set >= set) return true;
  text_bytes(&copy, binary, entry->size);
  if (!text_check(cx, &copy)) return false;
  if (!code) {
    if (!(code = context_zalloc(cx, sizeof *code))) {
      text_free(&copy);
      return false;
    }
    code->next = b->code;
    b->code = code;
  }
  text_free(&code->binary);
  *code = (BundledCode){code->next, entry->source, set, copy};
  return true;
}

/* Every source is there for every set, so the best set counts them. */
int bundle_load(Context *cx, const void *bytes, size_t size) {
  if (!check_bundle(cx, bytes, size)) return -1;
  const char *first = (const char *)bytes + sizeof(BundleHeading), *at = first;
  const char *end = (const char *)bytes + size - sizeof(Digest);
  const InstructionSet *best = NULL;
  BundleEntry entry;
  while (next_entry(&at, end, &entry)) {
    const InstructionSet *set = usable_set(&entry);
    if (set && (!best || set > best)) best = set;
  }
  if (at != end) context_error(cx, "the bundle is damaged; make it again");
  else if (!best && first != end)
    context_error(cx, "the bundle has no code that this processor can run; add the target \"%s\"",
                  instruction_sets[0].name);
  else if (open_bundles(cx)) {
    int count = 0;
    for (at = first; next_entry(&at, end, &entry);) {
      if (usable_set(&entry) != best) continue;
      if (!keep_code(cx, cx->machine->bundles, &entry, at - entry.size)) return -1;
      count++;
    }
    cx->machine->bundles->loaded++;
    return count;
  }
  return -1;
}

int bundles_loaded(const Context *cx) {
  return cx->machine->bundles ? cx->machine->bundles->loaded : 0;
}

Program *bundle_find(Context *cx, const Text *source) {
  if (!bundles_loaded(cx)) return NULL;
  const BundledCode *code =
      find_code(cx->machine->bundles, hash_digest(source->at, source->length, 0));
  return code ? native_program(cx, &code->binary) : NULL;
}

void bundles_close(Context *cx) {
  Bundles *b = cx->machine->bundles;
  if (!b) return;
  while (b->code) {
    BundledCode *code = b->code;
    b->code = code->next;
    text_free(&code->binary);
    free(code);
  }
  text_free(&b->noted);
  free(b);
}
