#include "io/words.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SHOWN = 40, LONGEST_FORTRAN = 100 };

locale_t locale_enter(Context *cx) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  if (!plain) context_out_of_memory(cx, "out of memory: the host refused a locale");
  return plain ? uselocale(plain) : NULL;
}

void locale_leave(locale_t old) { freelocale(uselocale(old)); }

static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }
static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

void cursor_skip_space(WordCursor *c) {
  for (; is_blank(*c->at) || is_line_end(*c->at); c->at++)
    c->line += *c->at == '\n' || (*c->at == '\r' && c->at[1] != '\n');
}

void cursor_skip_line(WordCursor *c) {
  while (c->at < c->end && !is_line_end(*c->at)) c->at++;
}

bool cursor_find_word(WordCursor *c) {
  WordCursor ahead = *c;
  for (cursor_skip_space(&ahead); *ahead.at == '%'; cursor_skip_space(&ahead))
    cursor_skip_line(&ahead);
  if (ahead.at == ahead.end) return false;
  *c = ahead;
  return true;
}

Token cursor_take(WordCursor *c) {
  while (is_blank(*c->at)) c->at++;
  const char *first = c->at;
  while (c->at < c->end && !is_blank(*c->at) && !is_line_end(*c->at) && *c->at != '%') c->at++;
  return (Token){first, (size_t)(c->at - first)};
}

bool token_is(Token t, const char *word) {
  return t.length == strlen(word) && strncasecmp(t.at, word, t.length) == 0;
}

/* The bytes in the first character, or 0 if that is a control or is not UTF-8. */
static size_t printable_length(const char *p, size_t left) {
  static const uint32_t least[] = {0xa0, 0x800, 0x10000};
  uint32_t c = (uint8_t)*p;
  size_t n = c >= 0xf0 ? 4 : c >= 0xe0 ? 3 : 2;
  if (c < 0xc0 || n > left) return c >= ' ' && c <= '~';
  c &= 0xff >> n;
  for (size_t i = 1; i < n; i++) {
    if ((p[i] & 0xc0) != 0x80) return 0;
    c = c << 6 | (p[i] & 0x3f);
  }
  return c >= least[n - 2] && c <= 0x10ffff && (c < 0xd800 || c > 0xdfff) ? n : 0;
}

bool token_is_printable(Token t) {
  for (size_t i = 0, n; i < t.length; i += n)
    if (!(n = printable_length(t.at + i, t.length - i))) return false;
  return true;
}

Name token_name(Token t) {
  Name name = {"the end of the line"};
  char shown[SHOWN + 4] = {0};
  size_t i = 0;
  while (i < t.length && i < SHOWN) {
    size_t n = printable_length(t.at + i, t.length - i);
    if (n) memcpy(shown + i, t.at + i, n), i += n;
    else shown[i++] = '?';
  }
  if (t.length) snprintf(name.at, sizeof name.at, "'%s%s'", shown, t.length > i ? "..." : "");
  return name;
}

static bool parse_real(Token t, double *v) {
  char *stop, copy[LONGEST_FORTRAN + 1] = {0};
  if (t.length == 0) return false;
  *v = strtod(t.at, &stop);
  if (stop == t.at + t.length) return true;
  if ((*stop != 'D' && *stop != 'd') || t.length > LONGEST_FORTRAN) return false;
  memcpy(copy, t.at, t.length);
  copy[stop - t.at] = 'e';
  *v = strtod(copy, &stop);
  return stop == copy + t.length;
}

static bool parse_digits(Token t, uint64_t *size) {
  size_t i = *t.at == '-' || *t.at == '+';
  if (i >= t.length) return false;
  for (*size = 0; i < t.length; i++)
    if (t.at[i] < '0' || t.at[i] > '9' || __builtin_mul_overflow(*size, 10, size) ||
        __builtin_add_overflow(*size, t.at[i] - '0', size))
      return false;
  return true;
}

/* From 2^53 on, a real may have been rounded. */
static bool parse_size(Token t, uint64_t *size) {
  double v;
  if (parse_digits(t, size)) return true;
  if (!parse_real(t, &v) || v != floor(v) || fabs(v) >= 0x1p53) return false;
  *size = (uint64_t)fabs(v);
  return true;
}

bool token_number(Token t, Scalar type, Word *w) {
  if (type == F64) return parse_real(t, &w->f64);
  uint64_t size;
  if (!parse_size(t, &size)) return false;
  bool negative = *t.at == '-';
  w->u = negative ? -size : size;
  return size <= (negative ? -scalar_lowest(type).u : scalar_highest(type).u);
}

/* The fewer digits give back any short decimal as it was typed, and the more any float. */
Digits real_digits(Scalar type, double v) {
  Digits d;
  if (!isfinite(v)) {
    snprintf(d.at, sizeof d.at, "%s%s", signbit(v) ? "-" : "", isnan(v) ? "NaN" : "Inf");
    return d;
  }
  snprintf(d.at, sizeof d.at, "%.*g", type == F32 ? 6 : 15, v);
  double back = strtod(d.at, NULL);
  if ((type == F32 ? (float)back : back) != v)
    snprintf(d.at, sizeof d.at, "%.*g", type == F32 ? 9 : 17, v);
  return d;
}
