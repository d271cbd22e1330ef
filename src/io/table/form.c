/*
** The first records are summarised under each likely delimiter, and the one that gives the most
** even rows of numbers is taken. The cells then vote on which columns are numeric, and the header
** is the record that has words over those. Where that leaves a doubt, loading fails.
*/
#include "io/table/form.h"

#include <inttypes.h>
#include <stdlib.h>

#include "io/table/date.h"
#include "io/table/numeral.h"

/* The opening ends after so many records, or after so many bytes if it has a few. */
enum { MOST_GLANCES = 1000, FEW_GLANCES = 8, OPENING_BYTES = 1 << 18, NOWHERE = -1 };

/* What a record holds. */
typedef struct Glance {
  int64_t line, next_line;
  int count, reach, numbers, words;
  int filled;
  int clashes, labels; /* words over numeric columns, and those of them that could be names */
  int bare;            /* items with no quotes, or that needed theirs */
  Content first;
  bool gap, first_quoted, bracketed;
  bool first_is_index; /* it is 0 or 1 */
  bool single;         /* the whole line could be one number */
  bool is_date;        /* or one date, with a clock or in three words */
  int counting; /* its numbers, if they are ascending years, or 0, 1, ... after an empty corner */
} Glance;

typedef struct Opening {
  Records *r;
  const TableOptions *o;
  TableForm *form;
  bool numeric; /* there is a number somewhere */
  int count;
  Glance at[MOST_GLANCES];
} Opening;

/* A column with as many numbers as words is numeric. */
static bool is_numeric(const TableForm *form, int j) {
  const Votes *v = form->votes && j < form->width ? &form->votes[j] : NULL;
  return v && v->numbers > 0 && v->numbers >= v->words;
}

static bool is_styled(const TableForm *form, Token t, Content content) {
  Date date;
  if (content == WORD) return form->dated && date_scan(t, &date);
  return is_numeral(content) && numeral_symbol(t);
}

static Content content_in(const TableForm *form, int j, Token t) {
  Content content = numeral_content(t);
  if (!is_styled(form, t, content)) return content;
  if (!form->votes || j >= form->width) return PLAIN;
  return 2 * form->votes[j].styled > form->votes[j].numbers ? PLAIN : WORD;
}

static bool is_label(Token t) {
  for (size_t i = 0; i < t.length; i++)
    if (t.at[i] & 0x80 || t.at[i] == '%' || ((t.at[i] | 32) >= 'a' && (t.at[i] | 32) <= 'z'))
      return *t.at != '#';
  return false;
}

static int count_series(const Records *r) {
  int64_t last = -1;
  int found = 0;
  bool years = true, indices = r->items[0].text.length == 0;
  for (int j = 0; j < r->reach && (years || indices); j++) {
    Word w;
    if (!is_numeral(numeral_content(r->items[j].text))) continue;
    if (!numeral_read(r->items[j].text, '.', I64, &w)) return 0;
    years &= w.i > last && w.i >= 1800 && w.i <= 2200 && r->items[j].text.length == 4;
    indices &= w.i == j - 1;
    last = w.i;
    found++;
  }
  return years || (indices && found >= 2) ? found : 0;
}

static void glance_at_item(const Opening *g, Glance *at, int j) {
  Item item = g->r->items[j];
  bool is_sodium = at == g->at && item.text.length == 2 && !memcmp(item.text.at, "Na", 2);
  Content content = is_sodium ? WORD : content_in(g->form, j, item.text);
  if (j == 0) {
    at->first = content;
    at->first_quoted = item.quoted;
    at->first_is_index = token_is(item.text, "0") || token_is(item.text, "1");
  }
  if (item.text.length == 0) return;
  at->filled++;
  at->numbers += is_numeral(content);
  at->words += content == WORD || (content == MARKER && g->r->count == 1);
  at->bare += !item.quoted || (content != WORD && memchr(item.text.at, ',', item.text.length));
  if (content != WORD || !is_numeric(g->form, j)) return;
  at->clashes++;
  at->labels += is_label(item.text);
  at->bracketed |= *item.text.at == '(' || *item.text.at == '[';
}

/* "Jan 1200" and "2024-03-09 10" are more likely rows of two cells. */
static bool is_spaced_date(const Records *r) {
  Date date;
  return (r->count > 2 || memchr(r->whole.at, ':', r->whole.length)) && date_scan(r->whole, &date);
}

static void read_opening(Opening *g) {
  Records *r = g->r;
  size_t bytes = 0;
  g->numeric = false;
  records_rewind(r, max64(g->o->header, 0) + 1);
  for (g->count = 0; g->count < MOST_GLANCES && (g->count < FEW_GLANCES || bytes < OPENING_BYTES) &&
                     records_next(r);
       g->count++) {
    Glance *at = &g->at[g->count];
    *at = (Glance){r->line, r->next_line, r->count, r->reach, .gap = r->gap};
    for (int j = 0; j < r->reach; j++) glance_at_item(g, at, j);
    at->single = numeral_content(r->whole) >= PLAIN;
    at->is_date = is_spaced_date(r);
    at->counting = g->form->votes ? count_series(r) : 0;
    g->numeric |= at->numbers > 0;
    bytes += r->whole.length;
  }
}

/* A record of numbers alone counts double. */
static int support(const Opening *g, int width) {
  int sum = 0;
  for (const Glance *at = g->at; at < g->at + g->count; at++)
    if (at->count == width) sum += 1 + (at->numbers > 0 && at->words == 0);
  return sum;
}

/* Finds the commonest width among those of rows with numbers, and gives its support. */
static int find_width(const Opening *g, int *width) {
  int best = 0;
  *width = 0;
  for (const Glance *at = g->at; at < g->at + g->count; at++) {
    if (at->count == *width || (g->numeric && at->numbers == 0)) continue;
    int sum = support(g, at->count);
    if (sum > best) best = sum, *width = at->count;
  }
  return best;
}

/* Spaces occur in any text, so they must do clearly better. With no rows of numbers, merely
   splitting lines counts, and for a header alone the extension decides. */
static int64_t merit(Opening *g, char delimiter) {
  int width, split = 0;
  g->r->delimiter = delimiter;
  read_opening(g);
  int64_t sum = find_width(g, &width), rows = g->numeric && width > 1 ? sum * MOST_GLANCES : 0;
  if (rows) return delimiter == ' ' ? 2 * rows - 1 : 3 * rows;
  for (int k = 0; k < g->count; k++) split += g->at[k].count > 1;
  if (g->count == 1 && delimiter == g->o->usual) return 2 * split;
  return delimiter == ' ' ? 0 : split;
}

static bool mostly_splits(const Opening *g) {
  int split = 0;
  for (int k = 0; k < g->count; k++) split += g->at[k].count > 1;
  return 2 * split > g->count;
}

static bool holds_only_dates(const Opening *g) {
  for (const Glance *at = g->at; at < g->at + g->count; at++)
    if (at->numbers > 0 && !at->is_date) return false;
  return g->numeric;
}

/* Whether the spaces, which the opening was last split at, are those of text like "Route 12", or of
   dates. Rows of numbers alone are not. Others are if another delimiter splits them too, or if they
   are under a single name. In a .txt file either must show in the first line. */
static bool spaces_are_text(const Opening *g, bool rival_splits, bool rival_splits_first) {
  int width;
  bool headed = false;
  find_width(g, &width);
  if (holds_only_dates(g)) return true;
  for (const Glance *at = g->at; at < g->at + g->count; at++) {
    if (at->count == width && at->words == 0) return false;
    headed |= at->count == width && at->numbers == 0;
  }
  bool named = g->at[0].numbers == 0;
  if (g->o->usual == ' ') return rival_splits && rival_splits_first && named;
  return rival_splits || (named && g->at[0].count == 1 && !headed);
}

/* Of equals, the one that is rarer in text wins. */
static char choose_delimiter(Opening *g) {
  char best = ',';
  int64_t most = 0;
  bool splits = false, splits_first = false;
  for (const char *c = "\t;|,"; *c; c++) {
    int64_t m = merit(g, *c);
    if (g->r->declared) return g->r->declared;
    if (m <= most) continue;
    most = m;
    best = *c;
    splits = mostly_splits(g);
    splits_first = g->at[0].count == g->at[g->count - 1].count;
  }
  if (best == '\t' && g->o->usual == '\t' && most > MOST_GLANCES) return best;
  return merit(g, ' ') > most && !spaces_are_text(g, splits, splits_first) ? ' ' : best;
}

/* The first record that a guessed delimiter splits, if every row could as well be one number and no
   header says otherwise. */
static const Glance *split_number(const Opening *g) {
  const Glance *found = NULL;
  for (const Glance *at = g->at; at < g->at + g->count; at++) {
    if (!at->single && (at->numbers > 0 || at->count > 1)) return NULL;
    if (!found && at->count > 1) found = at;
  }
  return found;
}

/* 1,5 is two numbers in a .csv file, and 1 500 in a .dat file, unless there is one name above. */
static bool settle_delimiter(Opening *g) {
  Records *r = g->r;
  r->delimiter = g->o->delimiter ? g->o->delimiter : choose_delimiter(g);
  read_opening(g);
  const Glance *split = g->o->delimiter || r->declared ? NULL : split_number(g);
  if (!split) return true;
  if (r->delimiter == ',' && g->o->decimal == ',') return r->delimiter = ';', read_opening(g), true;
  return (r->delimiter == g->o->usual && g->at[0].single) ||
         fail(r->cx,
              "line %" PRId64 ": this could be one number or several; give delimiter = \"%c\" "
              "for several, or delimiter = \";\" and decimal = \",\" or \".\" for one",
              split->line, r->delimiter);
}

static bool count_votes(Opening *g) {
  Records *r = g->r;
  TableForm *form = g->form;
  if (!(form->votes = context_zalloc(r->cx, sizeof(Votes) * (size_t)form->width))) return false;
  records_rewind(r, g->at[0].line);
  for (const Glance *at = g->at; at < g->at + g->count && records_next(r); at++) {
    if (r->count != form->width || (g->numeric && at->numbers == 0)) continue;
    form->reach = (int)max64(form->reach, r->reach);
    for (int j = 0; j < r->reach; j++) {
      Content content = numeral_content(r->items[j].text);
      bool styled = is_styled(form, r->items[j].text, content);
      form->votes[j].numbers += styled || is_numeral(content);
      form->votes[j].styled += styled;
      form->votes[j].words += !styled && content == WORD;
    }
  }
  read_opening(g);
  return true;
}

static bool fits(const Opening *g, const Glance *at) {
  return form_fits(g->form, at->count, at->reach);
}

/* R and pandas leave the corner empty, above the names of the rows. Their other names are words, or
   have quotes that the numbers below lack. */
static bool has_empty_corner(const Opening *g) {
  const Glance *at = g->at;
  if (g->count < 2 || at->first != MISSING || at->filled != g->form->width - 1) return false;
  for (int k = 1; k < g->count && !at->first_quoted; k++)
    if (at[k].first == MISSING) return false;
  return (at->numbers == 0 && at->words == at->filled) || (at->bare == 0 && at[1].bare > 0);
}

/* Names that look like numbers are told by their quotes, where the next row has none. */
static bool is_heading(const Opening *g, int k) {
  const Glance *at = &g->at[k];
  if (!fits(g, at) || at->filled == 0) return false;
  if (k == 0 && has_empty_corner(g) &&
      (at[1].first_is_index || (at->first_quoted && at[1].bare > 0)))
    return true;
  if (at->bare == 0 && k + 1 < g->count && at[1].bare >= at[1].numbers && at[1].numbers > 0 &&
      at->filled >= at[1].filled)
    return k == 0 || at->numbers == 0;
  return at->numbers == 0 ? at->clashes > 0 : at->counting >= 2 && at->clashes > 0;
}

/* A title, or a line such as "Samples,12". */
static bool is_note(const Opening *g, const Glance *at) {
  return at->numbers == 0 ||
         (at->words > 0 && (!fits(g, at) || (at->first == WORD && at->reach <= 2)));
}

static bool is_full(const Opening *g, int head) {
  return head != NOWHERE && g->at[head].filled + (g->at[head].first == MISSING) >= g->form->reach;
}

/* A record that could be a row is passed over only for a heading that is plainly more of one. */
static bool precedes_heading(const Opening *g, int k, int head) {
  const Glance *at = &g->at[k];
  int next = k;
  while (next < g->count && !is_heading(g, next) && is_note(g, &g->at[next])) next++;
  if (next == g->count || !is_heading(g, next)) return false;
  const Glance *heading = &g->at[next];
  if (is_full(g, head)) return at->filled == 0 || (!fits(g, at) && heading->labels >= 2);
  return !fits(g, at) || heading->filled > at->filled || heading->gap;
}

static bool is_title(const Opening *g, const Glance *at) {
  return !fits(g, at) && at->words > 0 &&
         (at->numbers == 0 || (at->first == WORD && is_numeric(g->form, 0)));
}

static bool outranks(const Opening *g, const Glance *at, int head) {
  if (head == NOWHERE) return true;
  if (at->filled > g->at[head].filled) return at->labels >= 2 || !is_full(g, head);
  return at->gap && at->filled == g->at[head].filled && (at->labels >= 2 || g->form->width == 1);
}

/* Under a header, one word over numbers is a fault, and so are more beside a row's own text. */
static bool is_units(const Glance *at) {
  return at->bracketed || (at->labels >= 2 && at->words == at->clashes);
}

/* Gives the first row. */
static int pass_preamble(const Opening *g, int *head) {
  int k = 0;
  for (; k < g->count; k++) {
    const Glance *at = &g->at[k];
    if (!is_heading(g, k)) {
      if (!(*head == NOWHERE && is_title(g, at)) && !precedes_heading(g, k, *head)) break;
      *head = NOWHERE;
    } else if (outranks(g, at, *head)) *head = k;
    else if (!is_units(at)) break;
  }
  return k;
}

static bool holds_name(const ColumnList *list) {
  for (int k = 0; k < list->count; k++)
    if (list->at[k].name.at) return true;
  return false;
}

static bool names_a_column(const TableOptions *o) {
  return holds_name(&o->columns) || holds_name(&o->categories) || holds_name(&o->dates);
}

static bool doubt_header(const Opening *g, const Glance *at, const char *detail) {
  return fail(g->r->cx,
              "line %" PRId64 "%s: this could be a header or a row; give header = true or false",
              at->line, detail);
}

/* Names the first word over a numeric column, in case it is a slip. */
static bool doubt_clash(const Opening *g, const Glance *at) {
  Records *r = g->r;
  char detail[sizeof(Name) + 64] = "";
  records_rewind(r, at->line);
  bool read = records_next(r);
  for (int j = 0; read && j < r->reach && !*detail; j++)
    if (is_numeric(g->form, j) && content_in(g->form, j, r->items[j].text) == WORD)
      snprintf(detail, sizeof detail, ", column %d: %s is not a number, but others beside it are",
               j + 1, token_name(r->items[j].text).at);
  return doubt_header(g, at, detail);
}

/* Whether its numbers could be names: a series that the next row is not, or the only year. */
static bool could_name(const Opening *g, const Glance *at) {
  const Glance *end = g->at + g->count;
  if (!at->counting || at->first > WORD || at + 1 == end) return false;
  if (at->counting >= 2) return at[1].counting < 2;
  for (const Glance *row = at + 1; row < end; row++)
    if (row->counting) return false;
  return true;
}

/* With no header so far, the first row may be one, or the title before it may be one gone wrong. */
static bool reconsider(Opening *g, int *first, int *head) {
  const Glance *at = &g->at[*first], *before = at - (*first > 0);
  bool doubtful = at->clashes > 0 || could_name(g, at) || (*first == 0 && has_empty_corner(g));
  bool named =
      before != at && *head == NOWHERE && before->numbers == 0 && before->reach > 1 && !at->gap;
  if (named && before->count == g->form->width - 1 && (at->first_quoted || at->first == WORD))
    return *head = *first - 1, g->form->shifted = true;
  if (named && g->r->delimiter != ' ' && g->o->header == UNTOLD)
    return fail(g->r->cx,
                "line %" PRId64 ": the row has %d cells, but the header on line %" PRId64
                " has %d; if that is a title, give header = %" PRId64,
                at->line, at->count, before->line, before->count, at->line - 1);
  if (named || !fits(g, at) || (*head != NOWHERE && g->at[*head].filled > 1)) return true;
  if (g->o->header == SOMEWHERE || (doubtful && names_a_column(g->o)))
    return *head = (*first)++, true;
  return !doubtful || doubt_clash(g, at);
}

/* Where there are only words, nothing tells a header from a row. */
static bool begin_words(Opening *g, int *first, int *head) {
  while (*first < g->count - 1 && !fits(g, &g->at[*first])) ++*first;
  if (g->o->header == UNTOLD && g->o->categories.count > 0 && !names_a_column(g->o))
    return doubt_header(g, &g->at[*first], "");
  if (g->at[*first].words > 0 || g->o->header == SOMEWHERE) *head = (*first)++;
  return true;
}

static bool find_header(Opening *g) {
  int head = NOWHERE, first = g->numeric ? pass_preamble(g, &head) : 0;
  if (!g->numeric && !begin_words(g, &first, &head)) return false;
  if (g->numeric && first < g->count && !is_full(g, head) && !reconsider(g, &first, &head))
    return false;
  g->form->first_line = first > 0 ? g->at[first - 1].next_line : 1;
  g->form->header_line = head == NOWHERE ? 0 : g->at[head].line;
  g->form->skipped = first - (head != NOWHERE);
  return true;
}

/* Among lines that are known to precede the rows, the names are in the fullest. */
static void choose_header(const Opening *g) {
  Records *r = g->r;
  int most = 0;
  for (records_rewind(r, 1);
       r->next_line <= g->o->header && records_next(r) && r->line <= g->o->header;) {
    Glance at = {0};
    for (int j = 0; j < r->reach; j++) glance_at_item(g, &at, j);
    int rank = 2 * at.filled + (at.numbers == 0);
    if (g->count > 0 && !form_fits(g->form, r->count, r->reach)) continue;
    if (rank + r->gap <= most) continue;
    most = rank;
    g->form->header_line = r->line;
    if (g->count == 0) g->form->width = g->form->reach = r->reach;
  }
}

/* The last comment before the rows names them, if it has their width. */
static void try_comment(Records *r, TableForm *form) {
  records_rewind(r, 1);
  if (!records_next(r) || r->line < form->first_line || !r->last_comment) return;
  r->uncomment = r->last_comment;
  records_rewind(r, r->uncomment);
  form->commented = records_next(r) && r->line == r->uncomment &&
                    form_fits(form, r->count, r->reach) && r->reach > 0 &&
                    numeral_content(r->items[r->reach - 1].text) == WORD;
  if (form->commented) form->header_line = r->line;
  r->uncomment = 0;
}

/* A line that begins like a comment is a row if it fits the table. One with no number must also
   have no space after its mark. */
static bool comment_is_row(const Records *r) {
  if (r->reach == 0 || !form_fits(r->form, r->count, r->reach)) return false;
  Token first = r->items[0].text;
  size_t marks = 0;
  int numbers = 0;
  while (marks < first.length && first.at[marks] == *first.at) marks++;
  for (int j = 0; j < r->reach; j++) {
    Content content = content_in(r->form, j, r->items[j].text);
    if (is_numeric(r->form, j) && (content == WORD || j == 0)) return false;
    numbers += is_numeral(content);
  }
  if (marks == first.length) return numbers > 0 && r->delimiter != ' ' && r->count > 1;
  return numbers > 0 || (marks == 1 && first.at[1] != ' ');
}

static bool find(Opening *g) {
  TableForm *form = g->form;
  int64_t header = g->o->header;
  if (!settle_delimiter(g) || !records_ok(g->r)) return false;
  find_width(g, &form->width);
  if (g->count > 0 && (!count_votes(g) || !records_ok(g->r))) return false;
  form->first_line = header + 1;
  if (header > 0) choose_header(g);
  if (form->width == 0)
    return !g->r->broken &&
           fail(g->r->cx, "line 1: the file is empty, or holds no rows (a line that begins with # "
                          "or %% is a comment, unless a row shows otherwise)");
  if (header < 0 && !find_header(g)) return false;
  g->r->form = form;
  g->r->is_row = comment_is_row;
  if (!form->header_line && header != 0) try_comment(g->r, form);
  return !g->r->broken;
}

bool form_find(Records *r, const TableOptions *o, TableForm *form) {
  Opening *g = context_alloc(r->cx, sizeof *g);
  if (!g) return false;
  *form = (TableForm){.dated = o->all_dates || o->dates.count > 0};
  g->r = r;
  g->o = o;
  g->form = form;
  bool ok = find(g);
  free(g);
  return ok;
}
