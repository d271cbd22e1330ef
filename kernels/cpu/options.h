/*
** The text of a kernel is the same for every instruction set, which it learns from the compiler.
** FUSED_MATHS chooses the maths routines that need FMA; see ir/maths.h.
*/
#if defined __AVX2__ && defined __FMA__
#define FUSED_MATHS 1
#define WITH_256(text) text
#define VECTOR_MATHS __attribute__((const, nothrow, simd("notinbranch")))
#elif defined __aarch64__
#define FUSED_MATHS 1
#define VECTOR_MATHS __attribute__((const, nothrow, simd("notinbranch")))

/* Defines `name` as SLEEF's `routine`, of one operand or two. AArch64's vector calling convention has
   the callee save registers that SLEEF's functions do not. */
typedef double Neon __attribute__((vector_size(16)));
#define NEON_MATHS(name, routine)                                                                  \
  Neon routine(Neon, Neon);                                                                        \
  __attribute__((aarch64_vector_pcs, used)) static Neon name(Neon a, Neon b) { return routine(a, b); }
#else
#define WITH_256(text)
#define VECTOR_MATHS __attribute__((const, nothrow))
#endif

#ifdef __AVX512F__
#define WITH_512(text) text
#else
#define WITH_512(text)
#endif

/*
** GCC would move a call of the maths library back into the branch that uses it, or copy it into two,
** and then could not vectorise. Older releases drop the command line's options at this pragma, so
** those are repeated.
*/
#ifndef __clang__
#pragma GCC optimize("no-tree-sink", "wrapv", "fp-contract=off", "no-math-errno")
#pragma GCC optimize("no-trapping-math", "no-strict-aliasing")

/* Nor could it after making two selects on one condition into a branch, with a call on each side. */
#pragma GCC optimize("no-thread-jumps")

/* It would also copy a gang's lanes in narrow pieces, for which the next wide load must wait. */
#if LOOPS
#pragma GCC optimize("no-tree-loop-distribute-patterns")
#else
#pragma GCC optimize("no-thread-jumps")
#endif
#endif
