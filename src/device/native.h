/* CPU kernels: shared objects, made by the system's C compiler. */
#ifndef PN_NATIVE_H
#define PN_NATIVE_H

#include "base/process.h"
#include "device/device.h"

/* What code for other machines may use. Kernel text is the same for all, and asks the compiler's
   own macros which it is; see kernels/cpu/options.h. */
typedef struct InstructionSet {
  const char *name;
  int vector_bits;
  bool fused_maths; /* it calls the maths routines that need FMA, whose last bits differ */
  const char *flags[7];
} InstructionSet;

/* From the least to the best, and then one with no name. One name may stand for several. */
extern const InstructionSet instruction_sets[];

/* Whether this process can run its code, and get the interpreter's bits. */
bool instruction_set_suits(const InstructionSet *set);

/* In these, `set` is NULL for this very processor. The first adds the compiler, its flags and the
   libraries, without starting a process. */
bool native_identify(Context *cx, const InstructionSet *set, Text *identity);

typedef struct Compilation {
  Path compiler, folder;
  Process process;
} Compilation;

/* If the first succeeds the second must follow, with any context and on any thread. */
bool native_start(Context *cx, Compilation *c, const Text *source, const InstructionSet *set,
                  bool low_priority);
bool native_finish(Context *cx, Compilation *c, Text *binary);

bool native_load(Context *cx, Program *p, const Text *binary);
void native_unload(Program *p);

/* A new program on the CPU. */
Program *native_program(Context *cx, const Text *binary);

#endif
