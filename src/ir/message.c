#include "ir/message.h"

#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"

/* As in string.format, a width and a precision have at most two digits. */
enum { MAX_FLAGS = 5, MAX_DIGITS = 2, FORMAT_BYTES = 16 };

/* The length of the flags, width and precision that `s` starts with, or -1 if they are too long. */
static int modifiers_length(const char *s) {
  size_t flags = strspn(s, "-+ #0"), width = strspn(s + flags, DIGITS), n = flags + width;
  size_t precision = s[n] == '.' ? strspn(s + n + 1, DIGITS) : 0;
  if (flags > MAX_FLAGS || width > MAX_DIGITS || precision > MAX_DIGITS) return -1;
  return (int)(s[n] == '.' ? n + 1 + precision : n);
}

static double real_of(Scalar type, Word w) {
  if (type == F32) return w.f32;
  return type == F64 ? w.f64 : (double)w.i;
}

static bool integer_of(Scalar type, Word w, long long *integer) {
  double real = real_of(type, w);
  if (is_float(type) && !(real >= -0x1p63 && real < 0x1p63)) return false;
  *integer = is_float(type) ? (long long)real : w.i;
  return (double)*integer == real;
}

/* As Lua's tostring. */
static Name spell(Scalar type, Word w) {
  Name name;
  if (type == BOOL) {
    snprintf(name.at, sizeof name.at, "%s", w.u ? "true" : "false");
  } else if (is_integer(type)) {
    snprintf(name.at, sizeof name.at, "%lld", (long long)w.i);
  } else {
    int n = snprintf(name.at, sizeof name.at, "%.14g", real_of(type, w));
    if (!name.at[strspn(name.at, "-" DIGITS)]) memcpy(name.at + n, ".0", sizeof ".0");
  }
  return name;
}

/* `start` is the percent sign, and `letter` the end of the conversion. */
static void convert(Text *t, const char *start, const char *letter, Scalar type, Word w) {
  char format[FORMAT_BYTES];
  long long integer = 0;
  bool real = strchr("eEfFgGaA", *letter), wide = strchr("dioxX", *letter);
  snprintf(format, sizeof format, "%.*s%s%c", (int)(letter - start), start, wide ? "ll" : "",
           *letter);
  if (*letter == 's') text_format(t, format, spell(type, w).at);
  else if (real) text_format(t, format, real_of(type, w));
  else if (!integer_of(type, w, &integer)) text_add(t, spell(type, w).at);
  else if (wide) text_format(t, format, integer);
  else text_format(t, format, (int)integer);
}

void message_format(Text *t, const char *message, const Scalar *types, const Word *values,
                    int count) {
  bool shown = true;
  int next = 0;
  for (const char *s; (s = strchr(message, '%'));) {
    text_bytes(t, message, (size_t)(s - message));
    int length = modifiers_length(s + 1);
    const char *letter = s + 1 + length;
    if (length < 0 || next == count || !*letter || !strchr("dioxXceEfFgGaAs?", *letter)) {
      text_add(t, "%");
      message = s[1] == '%' ? s + 2 : s + 1;
      continue;
    }
    if (*letter != '?' && shown) convert(t, s, letter, types[next], values[next]);
    shown = *letter != '?' || values[next].u;
    next++;
    message = letter + 1;
  }
  text_add(t, message);
}
