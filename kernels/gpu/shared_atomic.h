/* Prepares prelude/atomic.h to be read again, for shared memory: its names then start "shared_". */

#undef ATOMIC_SPACE
#undef ATOMIC_NAME
#define ATOMIC_SPACE SHARED_POINTER
#define ATOMIC_NAME(name) shared_##name
