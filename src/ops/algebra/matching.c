/*
** A maximum matching of lines to indices, after Pothen and Fan. In each phase, every unmatched line
** searches depth first for a path that ends at a free index, through indices that no search of that
** phase has visited. A phase that finds none shows that the matching is maximal.
*/
#include "ops/algebra/matching.h"

#include "base/watch.h"
#include "ops/algebra/batch.h"

enum { FREE = -1 };

typedef struct Matching {
  const int *pointers, *indices;
  int phase;
  int *owners;  /* of each index, its line */
  int *visits;  /* of each index, the last phase that went through it */
  int *unseen;  /* of each line, the first entry that may still be free */
  int *tried;   /* of each line on the path, how many of its entries it has tried */
  int *lines;   /* the path */
  int *through; /* and the index by which it leaves each line */
  int *waiting; /* the unmatched lines */
} Matching;

static int find_free(Matching *m, int line) {
  while (m->unseen[line] < m->pointers[line + 1]) {
    int index = m->indices[m->unseen[line]++];
    if (m->owners[index] == FREE) return index;
  }
  return FREE;
}

/* Phases take the entries in opposite orders by turns, which avoids the slow cases. */
static int find_unvisited(Matching *m, int line) {
  int first = m->pointers[line], count = m->pointers[line + 1] - first;
  while (m->tried[line] < count) {
    int k = m->tried[line]++, index = m->indices[first + (m->phase % 2 ? k : count - 1 - k)];
    if (m->visits[index] == m->phase) continue;
    m->visits[index] = m->phase;
    return index;
  }
  return FREE;
}

static bool augment(Matching *m, int start) {
  m->lines[0] = start;
  m->tried[start] = 0;
  for (int depth = 0; depth >= 0;) {
    int line = m->lines[depth];
    if ((m->through[depth] = find_free(m, line)) != FREE) {
      for (; depth >= 0; depth--) m->owners[m->through[depth]] = m->lines[depth];
      return true;
    }
    if ((m->through[depth] = find_unvisited(m, line)) == FREE) {
      depth--;
      continue;
    }
    line = m->owners[m->through[depth]];
    m->lines[++depth] = line;
    m->tried[line] = 0;
  }
  return false;
}

bool pattern_has_full_rank(Context *cx, int side, const int *pointers, const int *indices,
                           bool *answer) {
  Matching m = {.pointers = pointers, .indices = indices};
  int **lists[] = {&m.owners, &m.visits, &m.unseen, &m.tried, &m.lines, &m.through, &m.waiting};
  int left = 0;
  for (int k = 0; k < COUNT_OF(lists); k++)
    if (!(*lists[k] = host_scratch(cx, side, sizeof(int)))) return false;
  for (int line = 0; line < side; line++) {
    m.owners[line] = FREE;
    m.visits[line] = 0;
    m.unseen[line] = pointers[line];
    for (int k = pointers[line]; k < pointers[line + 1]; k++)
      if (indices[k] == line) m.owners[line] = line;
    if (m.owners[line] == FREE) m.waiting[left++] = line;
  }
  for (int before = -1; left > 0 && left != before;) {
    if (!watch_check(cx)) return false;
    m.phase++;
    before = left;
    left = 0;
    for (int k = 0; k < before; k++)
      if (!augment(&m, m.waiting[k])) m.waiting[left++] = m.waiting[k];
  }
  *answer = left == 0;
  return true;
}
