#include "io/table/records.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/watch.h"

/* A fuzzer's inputs are short, and must be cut too. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
enum { CHUNK = 64 };
#else
enum { CHUNK = 64 << 10 };
#endif

static bool break_off(Records *r, const char *reason) {
  r->broken = true;
  return fail(r->cx, "%s", reason);
}

static void *malformed(Records *r, const char *reason) {
  r->malformed = true;
  return fail_null(r->cx, "line %" PRId64 ": %s", r->next_line, reason);
}

static bool read_mark(Records *r) {
  char mark[4] = {0};
  int64_t n = input_read(r->in, mark, sizeof mark);
  if (n < 0) return false;
  bool little = !memcmp(mark, "\xff\xfe", 2), big = !memcmp(mark, "\xfe\xff", 2);
  if (!memcmp(mark, "PK\3\4", 4) || !memcmp(mark, "\xd0\xcf\x11\xe0", 4))
    return break_off(r, "this is a workbook or an archive, not text; export it as CSV");
  if (!memcmp(mark, "\x1f\x8b", 2))
    return break_off(r, "the file is compressed; give format = \"csv.gz\"");
  r->start = little || big ? 2 : !memcmp(mark, "\xef\xbb\xbf", 3) ? 3 : 0;
  if (!little && !big)
    return !memchr(mark, 0, (size_t)n) ||
           break_off(r, "this is not text, or is UTF-16 with no byte order mark; save it as UTF-8");
  iconv_t decoder = iconv_open("UTF-8", little ? "UTF-16LE" : "UTF-16BE");
  if ((intptr_t)decoder == -1) return break_off(r, "the host cannot decode UTF-16");
  r->decoder = decoder;
  return true;
}

bool records_open(Records *r, Input *in) {
  *r = (Records){.cx = in->cx, .in = in};
  return read_mark(r);
}

void records_close(Records *r) {
  if (r->decoder) iconv_close(r->decoder);
  text_free(&r->buffer);
  free(r->items);
}

void records_rewind(Records *r, int64_t line) {
  char mark[4];
  r->broken = r->broken || !input_seek(r->in, 0) || !input_get(r->in, mark, r->start);
  r->at = r->buffer.length = r->pending_count = 0;
  r->drained = r->malformed = false;
  r->first_line = line;
  r->next_line = 1;
  r->last_comment = 0;
}

static size_t read_bytes(Records *r, char *to, size_t room) {
  int64_t got = input_read(r->in, to, (int64_t)room);
  r->broken |= got < 0;
  r->drained = got < (int64_t)room;
  return (size_t)max64(got, 0);
}

static size_t read_wide(Records *r, char *to, size_t room) {
  char chunk[CHUNK / 16], *out = to;
  while (room >= 2 * sizeof chunk && !r->drained && !r->broken) {
    char *in = memcpy(chunk, r->pending, r->pending_count);
    size_t left = r->pending_count;
    left += read_bytes(r, chunk + left, sizeof chunk - left);
    bool whole = r->broken || iconv(r->decoder, &in, &left, &out, &room) != (size_t)-1;
    if (!whole && (errno != EINVAL || r->drained))
      break_off(r, "the UTF-16 text is damaged or cut short");
    if (!r->broken) memcpy(r->pending, in, r->pending_count = left);
  }
  return (size_t)(out - to);
}

/* Keeps the unfinished record, and at least doubles what is known of it. */
static bool refill(Records *r) {
  Text *b = &r->buffer;
  size_t kept = b->length - r->at, room = kept > CHUNK ? kept : CHUNK;
  if (kept >= MAX_RECORD) return malformed(r, "the row is past the limit of 64 MiB");
  if (kept + room > MAX_RECORD) room = (size_t)max64(MAX_RECORD - (int64_t)kept, CHUNK);
  if (kept) memmove(b->at, b->at + r->at, kept);
  b->length = kept;
  r->at = 0;
  char *to = text_extend(b, room + 1);
  if (!text_check(r->cx, b)) return r->broken = true, false;
  b->length = kept + (r->decoder ? read_wide(r, to, room) : read_bytes(r, to, room));
  memcpy(b->at + b->length, "\n", sizeof "\n");
  if (!watch_advance(r->cx, 0, (int64_t)(b->length - kept) * (r->decoder ? 2 : 1)))
    r->broken = !watch_check(r->cx);
  return !r->broken;
}

static bool ends_line(char c) { return c == '\n' || c == '\r'; }
static const char *text_end(const Records *r) { return r->buffer.at + r->buffer.length; }

static const char *line_end(const char *p) {
  while (!ends_line(*p)) p++;
  return p;
}

static bool is_padding(const Records *r, char c) {
  return c == ' ' || (c == '\t' && r->delimiter != '\t') || c == '\f' || c == '\x1a';
}

static const char *skip_padding(const Records *r, const char *p) {
  while (is_padding(r, *p)) p++;
  return p;
}

static const char *item_end(const Records *r, const char *p) {
  char delimiter = r->delimiter, other = delimiter == ' ' ? '\t' : delimiter;
  for (;; p++) {
    while (*p > '\r' && *p != delimiter) p++;
    if (*p == delimiter || *p == other || ends_line(*p)) return p;
  }
}

/* The no-break space comes with text from web pages. */
static Token trim(const Records *r, const char *p, const char *end) {
  for (;;) {
    if (p < end && is_padding(r, *p)) p++;
    else if (p < end && is_padding(r, end[-1])) end--;
    else if (end - p >= 2 && !memcmp(p, "\xc2\xa0", 2)) p += 2;
    else if (end - p >= 2 && !memcmp(end - 2, "\xc2\xa0", 2)) end -= 2;
    else return (Token){p, (size_t)(end - p)};
  }
}

static const char *closing_quote(const Records *r, const char *p, int64_t *lines) {
  for (; p < text_end(r); p++) {
    if (*p == '"' && *++p != '"') return p - 1;
    *lines += *p == '\n' || (*p == '\r' && p[1] != '\n');
  }
  return NULL;
}

static const char *read_plain(const Records *r, const char *p, Item *item) {
  const char *end = item_end(r, p);
  bool bare = p == end || (*p > ' ' && end[-1] > ' ');
  *item = (Item){bare ? (Token){p, (size_t)(end - p)} : trim(r, p, end), false};
  return end;
}

/* Quotes that enclose only the start of an item are part of its text. */
static const char *read_quoted(Records *r, const char *p, Item *item, int64_t *lines) {
  int64_t before = *lines;
  const char *close = closing_quote(r, p + 1, lines);
  *item = (Item){{p, 0}, true};
  if (!close) return r->drained ? malformed(r, "a quote is never closed") : text_end(r);
  const char *end = item_end(r, close + 1);
  if (skip_padding(r, close + 1) >= end) *item = (Item){trim(r, p + 1, close), true};
  else if (*lines == before) *item = (Item){trim(r, p, end), false};
  else return malformed(r, "a quote is not closed where its cell ends");
  return end;
}

static bool make_room(Records *r) {
  if (r->room == MAX_COLUMNS) return malformed(r, "the row is past the limit of 2^20 cells");
  int room = r->room ? 2 * r->room : 16;
  Item *items = realloc(r->items, sizeof *items * (size_t)room);
  if (!items)
    return context_out_of_memory(r->cx, "out of memory on the host"), r->broken = true, false;
  r->items = items;
  r->room = room;
  return true;
}

static void mark_missing(const Records *r, Item *item) {
  for (const Token *t = r->missing.at; t < r->missing.at + r->missing.count; t++)
    if (t->length == item->text.length && !memcmp(t->at, item->text.at, t->length))
      *item = (Item){{"NA", 2}, false};
}

/* Returns the end of the record's last line, or NULL. */
static const char *split(Records *r, const char *p, int64_t *lines) {
  for (;; p++) {
    p = skip_padding(r, p);
    if (r->delimiter == ' ' && (ends_line(*p) || (*p == '#' && p[1] == ' '))) return line_end(p);
    if (r->count == r->room && !make_room(r)) return NULL;
    Item *item = &r->items[r->count++];
    p = *p == '"' ? read_quoted(r, p, item, lines) : read_plain(r, p, item);
    if (item->text.length) r->reach = r->count;
    if (r->missing.count && item->text.length) mark_missing(r, item);
    if (!p || ends_line(*p)) return p;
  }
}

/* A spreadsheet shows a number that is too wide for its cell as ####. */
static bool is_overflow(const Records *r, const char *p) {
  size_t n = strspn(p, "#");
  if (n < 4 || p[n] != r->delimiter || r->delimiter == ' ') return false;
  return !ends_line(p[strspn(p, (char[]){'#', r->delimiter, '\0'})]);
}

/* That, or a spreadsheet's #N/A or #DIV/0!, begins a row and not a comment. */
static bool is_comment(const Records *r, const char *p) {
  if (*p != '#' || is_overflow(r, p)) return *p == '%';
  size_t n = strspn(p + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
  return !(n >= 3 && (p[n + 1] == '!' || p[n + 1] == '?' || p[2] == '/'));
}

/* A line of dashes or the like, or the fence around a pasted block. */
static bool is_rule(const char *p) {
  if (*p >= '0' && *p <= '9') return false;
  if (!strncmp(p, "```", 3)) return true;
  size_t n = strspn(p, "-=_*+|: \t");
  for (size_t i = 2; ends_line(p[n]) && i < n; i++)
    if (p[i] == p[i - 1] && p[i] == p[i - 2] && strchr("-=_", p[i])) return true;
  return false;
}

static bool read_declaration(Records *r, const char *p) {
  p += *p == '"';
  if (strncmp(p, "sep=", 4) != 0 || !is_delimiter(p[4])) return false;
  r->declared = p[4];
  return true;
}

/* The quotes of a comment need not pair. */
static const char *read_comment(Records *r, const char *p) {
  const char *end = line_end(p);
  int64_t lines = 0;
  if (r->is_row && split(r, p, &lines) == end && r->is_row(r)) return end;
  r->count = r->reach = 0;
  r->malformed = false;
  bool glued = p[1] != ' ' && p[1] != *p;
  if (!r->doubtful_comment && glued && memchr(p, r->delimiter, (size_t)(end - p)))
    r->doubtful_comment = r->next_line;
  r->last_comment = r->next_line;
  return end;
}

/* Reads a record, or passes over a line and leaves no items. */
static const char *read_record(Records *r, int64_t *lines) {
  const char *start = r->buffer.at + r->at, *p = skip_padding(r, start);
  r->count = r->reach = 0;
  if ((r->next_line == 1 && read_declaration(r, p)) || r->next_line < r->first_line)
    return line_end(p);
  if (r->next_line == r->uncomment) return split(r, p + strspn(p, "#%"), lines);
  if (is_comment(r, p)) return read_comment(r, p);
  return is_rule(p) ? line_end(p) : split(r, start, lines);
}

/* A lone "" is how a missing value is written in a single column. */
static bool holds_something(const Records *r) {
  return r->reach > 0 || (r->count == 1 && r->items[0].quoted);
}

static void advance(Records *r, const char *end, int64_t lines) {
  r->whole = (Token){r->buffer.at + r->at, (size_t)(end - r->buffer.at) - r->at};
  r->line = r->next_line;
  r->next_line += lines + 1;
  end += end[0] == '\r' && end[1] == '\n' ? 2 : 1;
  r->at = (size_t)min64(end - r->buffer.at, (int64_t)r->buffer.length);
}

bool records_next(Records *r) {
  for (r->gap = false; records_ok(r) && (r->at < r->buffer.length || !r->drained);) {
    int64_t lines = 0;
    const char *end = r->at < r->buffer.length ? read_record(r, &lines) : NULL;
    if (!end || (!r->drained && end + 1 >= text_end(r))) {
      if (records_ok(r)) refill(r);
      continue;
    }
    advance(r, end, lines);
    if (holds_something(r)) return true;
    if (r->count > 1 && !r->empty_row) r->empty_row = r->line;
    r->gap |= r->line != r->last_comment;
  }
  return false;
}

void item_copy(Item item, Text *to) {
  for (size_t i = 0; i < item.text.length; i++) {
    text_bytes(to, item.text.at + i, 1);
    i += item.quoted && item.text.at[i] == '"';
  }
}
