/*
** An element's heap, for the objects and the calls that cannot be kept in variables. It is an array
** of words, each with a tag that says what it holds, and an address is an index into it:
**
**   registers | the stack of calls | pinned objects | objects that the collector moves | free
**
** A block begins with a header, which holds its size and its class. The translator lays out the
** rest, but for the words that let a table take integer keys. Those keys go in an array part if
** they are dense, and else in a hash part. Every dialect and the interpreter compile this text.
*/
#ifndef PN_HEAP_H
#define PN_HEAP_H

typedef struct {
  GLOBAL i64 *word;
  GLOBAL u8 *tag;
} Heap;

enum {
  TAG_NIL,
  TAG_FALSE,
  TAG_TRUE,
  TAG_INTEGER,
  TAG_FLOAT,
  TAG_SINGLE,   /* a float that comes from an f32 element */
  TAG_NONE,     /* not yet written */
  TAG_CONSTANT, /* a string, function or table that the translator knows by number */
  TAG_IMPORTED, /* an address among the captured data, which is another heap */
  TAG_OBJECT,   /* the address of a block */
  TAG_MOVED     /* on a header, during a collection: the word is the new address */
};

/* The registers. Word 0 stays nil, and is what a missing key finds. */
enum {
  HEAP_TOP = 1,  /* the first free word */
  HEAP_END,      /* the size of the heap */
  HEAP_DUE,      /* a collection is due once the top passes this */
  HEAP_PINNED,   /* where the pinned objects begin */
  HEAP_MOVABLE,  /* and the others */
  HEAP_CAPACITY, /* the most entries in a table */
  HEAP_STACK
};

/* Entry k of the array part, from 0, is word 1 + k of the block ITEMS. The block HASH holds pairs
   of a key and a value, where a key stays when its value becomes nil. BORDER is only a hint.
   Once a table is made, only these routines may change ITEMS and SIZE; the optimiser assumes so. */
enum { LIST_ITEMS = 1, LIST_SIZE, LIST_HASH, LIST_BORDER, LIST_END };
enum { HASH_MASK = 1, HASH_USED, HASH_PAIRS };

enum { CLASS_SHIFT = 40, LEAST_ITEMS = 8, LEAST_PAIRS = 4, LEAST_GARBAGE = 1024 };
enum { HEAP_FULL = 0, LIST_FULL = -1 };

#define HASH_FACTOR 0x9E3779B97F4A7C15u
#define HASH_SHIFT 32

/* Too large to repeat at each use. */
#ifdef __CUDACC__
#define ROUTINE static __device__ __noinline__
#else
#define ROUTINE static __attribute__((noinline, unused))
#endif

INLINE i64 block_size(Heap h, i64 block) { return h.word[block] & (((i64)1 << CLASS_SHIFT) - 1); }

INLINE void heap_put(Heap h, i64 at, int tag, i64 word) {
  h.tag[at] = (u8)tag;
  h.word[at] = word;
}

/* Copies many words and their tags, to an earlier place or one that does not overlap. */
INLINE void heap_move(Heap h, i64 to, i64 from, i64 count) {
#if defined __OPENCL_VERSION__ || defined __CUDACC__
  for (i64 k = 0; k < count; k++) heap_put(h, to + k, h.tag[from + k], h.word[from + k]);
#else
  __builtin_memmove(h.word + to, h.word + from, (u64)count * sizeof(i64));
  __builtin_memmove(h.tag + to, h.tag + from, (u64)count);
#endif
}

/* A block of nils, or HEAP_FULL. */
INLINE i64 heap_new(Heap h, i64 size, i64 class_number) {
  i64 block = h.word[HEAP_TOP];
  if (size > h.word[HEAP_END] - block) return HEAP_FULL;
  h.word[HEAP_TOP] = block + size;
  for (i64 k = 0; k < size; k++) h.tag[block + k] = TAG_NIL;
  h.word[block] = size | class_number << CLASS_SHIFT;
  return block;
}

/* The pair that holds a key, or the empty one where it would go. */
INLINE i64 hash_probe(Heap h, i64 hash, i64 key) {
  i64 mask = h.word[hash + HASH_MASK];
  for (i64 k = (i64)((u64)key * HASH_FACTOR >> HASH_SHIFT);; k++) {
    i64 pair = hash + HASH_PAIRS + 2 * (k & mask);
    if (h.tag[pair] == TAG_NIL || h.word[pair] == key) return pair;
  }
}

INLINE i64 hash_end(Heap h, i64 hash) { return hash ? hash + block_size(h, hash) : 0; }

/* Where the value of a key is, or 0. */
ROUTINE i64 list_find(Heap h, i64 list, i64 key) {
  if ((u64)key < (u64)h.word[list + LIST_SIZE]) return h.word[list + LIST_ITEMS] + 1 + key;
  i64 hash = h.word[list + LIST_HASH];
  if (!hash) return 0;
  i64 pair = hash_probe(h, hash, key);
  return h.tag[pair] == TAG_NIL ? 0 : pair + 1;
}

INLINE i64 count_items(Heap h, i64 list) {
  i64 count = 0, first = h.word[list + LIST_ITEMS] + 1;
  for (i64 k = 0; k < h.word[list + LIST_SIZE]; k++) count += h.tag[first + k] != TAG_NIL;
  return count;
}

/* Counts the keys of the hash part up to `last`, as unsigned numbers. */
INLINE i64 count_pairs(Heap h, i64 list, u64 last) {
  i64 count = 0, hash = h.word[list + LIST_HASH];
  for (i64 pair = hash + HASH_PAIRS; pair < hash_end(h, hash); pair += 2)
    count += h.tag[pair + 1] != TAG_NIL && (u64)h.word[pair] <= last;
  return count;
}

/* The size for the array part once `key` is added: the least that takes in as many keys as it can
   while a quarter of it is in use. It never shrinks. */
INLINE i64 best_size(Heap h, i64 list, i64 key, i64 items, i64 pairs) {
  i64 size = LEAST_ITEMS, best = h.word[list + LIST_SIZE], taken = 0;
  for (; size <= 4 * (items + pairs + 1) || size == LEAST_ITEMS; size *= 2) {
    if (size <= best) continue;
    i64 moving = count_pairs(h, list, (u64)size - 1) + ((u64)key < (u64)size);
    if (moving > taken && (size == LEAST_ITEMS || 4 * (items + moving) >= size)) {
      best = size;
      taken = moving;
    }
  }
  return best > h.word[HEAP_CAPACITY] ? h.word[HEAP_CAPACITY] + 1 : best;
}

/* An array part that is the heap's last block grows where it is. */
INLINE int grow_items(Heap h, i64 list, i64 size) {
  i64 old = h.word[list + LIST_ITEMS], had = h.word[list + LIST_SIZE];
  int is_last = old >= h.word[HEAP_MOVABLE] && old + 1 + had == h.word[HEAP_TOP];
  i64 items = heap_new(h, is_last ? size - had : 1 + size, 0);
  if (items == HEAP_FULL) return 0;
  if (is_last) h.word[items = old] = 1 + size;
  else heap_move(h, items + 1, old + 1, had);
  heap_put(h, list + LIST_ITEMS, TAG_OBJECT, items);
  h.word[list + LIST_SIZE] = size;
  return 1;
}

/* Where the value of a key goes, in a table that has room for it. */
INLINE i64 list_place(Heap h, i64 list, i64 key) {
  if ((u64)key < (u64)h.word[list + LIST_SIZE]) return h.word[list + LIST_ITEMS] + 1 + key;
  i64 hash = h.word[list + LIST_HASH], pair = hash_probe(h, hash, key);
  h.word[hash + HASH_USED] += h.tag[pair] == TAG_NIL;
  heap_put(h, pair, TAG_INTEGER, key);
  return pair + 1;
}

/* Gives the table an empty hash part, at most half of which `count` keys would fill. */
INLINE int new_hash(Heap h, i64 list, i64 count) {
  i64 pairs = LEAST_PAIRS;
  while (pairs < 2 * count) pairs *= 2;
  i64 hash = count ? heap_new(h, HASH_PAIRS + 2 * pairs, 0) : 0;
  if (count && hash == HEAP_FULL) return 0;
  heap_put(h, list + LIST_HASH, hash ? TAG_OBJECT : TAG_NIL, hash);
  if (hash) h.word[hash + HASH_MASK] = pairs - 1;
  if (hash) h.word[hash + HASH_USED] = 0;
  return 1;
}

/* Makes room for one more key. A new hash part that is no larger than the old takes its place, so
   a table whose keys come and go makes no garbage. */
INLINE int list_rehash(Heap h, i64 list, i64 key) {
  i64 old = h.word[list + LIST_HASH], pairs = count_pairs(h, list, ~(u64)0);
  i64 size = best_size(h, list, key, count_items(h, list), pairs);
  if (size > h.word[list + LIST_SIZE] && !grow_items(h, list, size)) return 0;
  i64 staying = pairs - (size ? count_pairs(h, list, (u64)size - 1) : 0);
  if (!new_hash(h, list, staying + ((u64)key >= (u64)size))) return 0;
  for (i64 pair = old + HASH_PAIRS; pair < hash_end(h, old); pair += 2)
    if (h.tag[pair + 1] != TAG_NIL)
      heap_put(h, list_place(h, list, h.word[pair]), h.tag[pair + 1], h.word[pair + 1]);
  i64 hash = h.word[list + LIST_HASH];
  if (!hash || !old || block_size(h, hash) > block_size(h, old)) return 1;
  for (i64 k = 0; k < block_size(h, old); k++) h.tag[old + k] = TAG_NIL;
  for (i64 k = 0; k < block_size(h, hash); k++)
    heap_put(h, old + k, h.tag[hash + k], h.word[hash + k]);
  h.word[list + LIST_HASH] = old;
  h.word[HEAP_TOP] = hash;
  return 1;
}

/* Where the value of a key goes, after adding the key if need be; or HEAP_FULL or LIST_FULL. */
ROUTINE i64 list_insert(Heap h, i64 list, i64 key) {
  i64 found = list_find(h, list, key), hash = h.word[list + LIST_HASH];
  if (found) return found;
  i64 used = hash ? h.word[hash + HASH_USED] : 0, capacity = h.word[HEAP_CAPACITY];
  if (h.word[list + LIST_SIZE] + used >= capacity &&
      count_items(h, list) + count_pairs(h, list, ~(u64)0) >= capacity)
    return LIST_FULL;
  int has_room = hash && 4 * used < 3 * (h.word[hash + HASH_MASK] + 1);
  return has_room || list_rehash(h, list, key) ? list_place(h, list, key) : HEAP_FULL;
}

INLINE int list_holds(Heap h, i64 list, i64 key) {
  return h.tag[list_find(h, list, key)] != TAG_NIL;
}

/* A border, as `#` gives it, by doubling steps from the last one and then bisection. */
ROUTINE i64 search_border(Heap h, i64 list) {
  i64 low = h.word[list + LIST_BORDER], high = low, step = 1;
  for (; low > 0 && !list_holds(h, list, low); step *= 2) {
    high = low;
    low = low > step ? low - step : 0;
  }
  if (low == high)
    for (high = low + 1; high < (i64)1 << 61 && list_holds(h, list, high); high += step *= 2)
      low = high;
  while (high - low > 1) {
    i64 middle = low + (high - low) / 2;
    if (list_holds(h, list, middle)) low = middle;
    else high = middle;
  }
  return h.word[list + LIST_BORDER] = low;
}

/* Most often the length is what it was, or one more or less. */
INLINE i64 list_border(Heap h, i64 list) {
  i64 n = h.word[list + LIST_BORDER], at = h.word[list + LIST_ITEMS] + 1 + n;
  i64 beyond = h.word[list + LIST_SIZE] - 1 - n;
  if (beyond > 0 || (beyond == 0 && !h.word[list + LIST_HASH])) {
    if (beyond > 0 && h.tag[at + 1] != TAG_NIL) {
      if (beyond > 1 && h.tag[at + 2] == TAG_NIL) return h.word[list + LIST_BORDER] = n + 1;
    } else if (h.tag[at] != TAG_NIL || n == 0) {
      return n;
    } else if (h.tag[at - 1] != TAG_NIL || n == 1) {
      return h.word[list + LIST_BORDER] = n - 1;
    }
  }
  return search_border(h, list);
}

/* Copies the blocks that words `first` to `end` - 1 point to, unless that is done. The copies will
   later slide down by `shift`, which their new addresses allow for. */
INLINE int heap_forward(Heap h, i64 first, i64 end, i64 shift) {
  for (i64 at = first; at < end; at++) {
    i64 block = h.word[at];
    if (h.tag[at] != TAG_OBJECT || block < h.word[HEAP_MOVABLE]) continue;
    if (h.tag[block] != TAG_MOVED) {
      i64 copy = h.word[HEAP_TOP], size = block_size(h, block);
      if (size > h.word[HEAP_END] - copy) return 0;
      for (i64 k = 0; k < size; k++) heap_put(h, copy + k, h.tag[block + k], h.word[block + k]);
      h.word[HEAP_TOP] = copy + size;
      heap_put(h, block, TAG_MOVED, copy - shift);
    }
    h.word[at] = h.word[block];
  }
  return 1;
}

/* Cheney's collector. The roots are the stack below `sp` and the pinned objects. It gives 0 if the
   free words cannot hold a copy of what is alive, and then the heap is ruined. */
ROUTINE i64 heap_collect(Heap h, i64 sp) {
  i64 base = h.word[HEAP_MOVABLE], copies = h.word[HEAP_TOP], shift = copies - base;
  if (!heap_forward(h, HEAP_STACK, sp, shift)) return 0;
  if (!heap_forward(h, h.word[HEAP_PINNED], base, shift)) return 0;
  for (i64 scan = copies, end; scan < (end = h.word[HEAP_TOP]); scan = end)
    if (!heap_forward(h, scan, end, shift)) return 0;
  i64 alive = h.word[HEAP_TOP] - copies, top = base + alive;
  heap_move(h, base, copies, alive);
  i64 scanned = sp + top - h.word[HEAP_PINNED], third = (h.word[HEAP_END] - top) / 3;
  h.word[HEAP_TOP] = top;
  h.word[HEAP_DUE] = top + (scanned + LEAST_GARBAGE < third ? scanned + LEAST_GARBAGE : third);
  return 1;
}

/* The routines that the IR's CALL numbers. */
enum { CALL_NEW, CALL_FIND, CALL_INSERT, CALL_BORDER, CALL_COLLECT };

INLINE i64 heap_call(Heap h, int routine, i64 a, i64 b) {
  switch (routine) {
  case CALL_NEW: return heap_new(h, a, b);
  case CALL_FIND: return list_find(h, a, b);
  case CALL_INSERT: return list_insert(h, a, b);
  case CALL_BORDER: return list_border(h, a);
  default: return heap_collect(h, a);
  }
}

#endif
