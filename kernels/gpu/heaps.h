/* The buffer LOCALS holds the heaps of each thread of the launch in turn. */
#define OWN_HEAPS ((GLOBAL u8 *)LOCALS + ((u64)BLOCK * THREADS + THREAD) * LOCAL_BYTES)
