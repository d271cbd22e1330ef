/*
** A kernel's arguments: a pointer for each (name, type, number) in BUFFERS, then its words. Words
** too many to pass come in the buffer SPILL. A kernel that can raise has the buffer FLAG.
*/

#if INDEX_BITS == 32
typedef u32 Index;
#define MULHI mulhi_u32
#else
typedef u64 Index;
#define MULHI mulhi_u64
#endif

#ifdef SPILL
#define PASSED_WORDS 1
#define WORD(k) SPILL[k]
#else
#define PASSED_WORDS WORDS
#define WORD(k) words->at[k]
#endif

typedef struct {
  u64 at[PASSED_WORDS];
} Words;

#define BUFFER_PARAM(name, T, k) GLOBAL T *name,
#define BUFFER_ARG(name, T, k) name,

#define PARAM(k) WORD(FIRST_PARAM + (k))
#define SIGNATURE BUFFERS(BUFFER_PARAM) const Words passed
#define PARAMS BUFFERS(BUFFER_PARAM) const Words *words
#define ARGS BUFFERS(BUFFER_ARG) words
#define ENTER const Words *words = &passed;

/* The first element to fail a check that carries values records them in FLAG; see codegen/key.h. */
#define CLAIM(site) (swap_if_u32((GLOBAL u32 *)FLAG + 1, 0u, (u32)site) == 0)
#define RECORD(k, bits) ((GLOBAL u64 *)FLAG)[1 + k] = bits

#ifdef FLAG
#define LEAVE(error)                                                                               \
  if (error) raise_flag(FLAG, error);
#else
#define LEAVE(error)
#endif
