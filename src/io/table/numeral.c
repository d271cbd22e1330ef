#include "io/table/numeral.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 1100 };

/* 10^19 and 5^27 fit 64 bits, and 10^15 fits 53. */
enum { EXACT_DIGITS = 19, EXACT_POWER = 27, SAFE_DIGITS = 15 };

typedef struct Numeral {
  const char *at, *end;     /* what is left to read */
  const char *first, *last; /* the digits before the exponent, with their marks */
  uint64_t digits;          /* which wrap, past EXACT_DIGITS */
  int count, whole;         /* of the digits, and of those before the decimal mark */
  int power, symbol;
  bool negative, marked, grouped, scaled;
} Numeral;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool sees(const Numeral *n, char c) { return n->at < n->end && *n->at == c; }

static bool take(Numeral *n, const char *word) {
  if (!sees(n, *word)) return false;
  size_t length = strlen(word);
  bool found = (size_t)(n->end - n->at) >= length && memcmp(n->at, word, length) == 0;
  if (found) n->at += length;
  return found;
}

/* Gives whether it is a minus, of the keyboard or of print. */
static inline bool take_sign(Numeral *n) {
  if (sees(n, '-') || sees(n, '+')) return *n->at++ == '-';
  return sees(n, '\xe2') && take(n, "\xe2\x88\x92");
}

/* The lone bytes are the euro and the pound of Windows-1252. */
static const char *const symbols[] = {"%",   "R$", "US$", "$", "€", "£", "¥", "￥", "₹",    "₩",
                                      "₽", "₺",  "₪",   "₫", "₴", "₦", "₱", "฿",  "\x80", "\xa3"};
static const char *const spaces[] = {" ", "\xc2\xa0", "\xe2\x80\xaf", "\xa0"};

static bool take_last(Numeral *n, const char *word) {
  size_t length = strlen(word);
  bool found = (size_t)(n->end - n->at) >= length && memcmp(n->end - length, word, length) == 0;
  if (found) n->end -= length;
  return found;
}

/* Takes a symbol, and a space between it and the digits, from one end. */
static bool take_symbol(Numeral *n, bool (*take_from_end)(Numeral *, const char *)) {
  for (int k = 0; k < COUNT_OF(symbols) && !n->symbol; k++)
    if (take_from_end(n, symbols[k])) n->symbol = k + 1;
  for (int k = 0; k < COUNT_OF(spaces) && n->symbol; k++)
    if (take_from_end(n, spaces[k])) break;
  return n->symbol;
}

/* The minus of -$5 may also follow the symbol. */
static inline void take_affixes(Numeral *n) {
  const char *start = n->at;
  n->negative = take_sign(n);
  if (n->at == n->end) return;
  bool has_sign = n->at > start;
  if (!is_digit(n->end[-1])) {
    if (is_digit(*n->at) || *n->at == '.') take_symbol(n, take_last);
  } else if (!is_digit(*n->at) && take_symbol(n, take) && !has_sign) {
    n->negative = take_sign(n);
  }
}

static inline int take_digits(Numeral *n) {
  const char *p = n->at;
  uint64_t digits = n->digits;
  for (; p < n->end && is_digit(*p); p++) digits = 10 * digits + (uint64_t)(*p - '0');
  int count = (int)(p - n->at);
  n->at = p;
  n->digits = digits;
  n->count += count;
  return count;
}

/* The last is the no-break space of Latin-1. */
static bool take_groups(Numeral *n, char decimal) {
  const char *const marks[] = {decimal == '.' ? "," : ".",
                               " ",
                               "'",
                               "\xc2\xa0",
                               "\xe2\x80\xaf",
                               "\xe2\x80\x89",
                               "\xe2\x80\x99",
                               "\xa0"};
  for (int k = 0; k < COUNT_OF(marks) && !n->grouped; k++)
    for (; take(n, marks[k]); n->grouped = true)
      if (take_digits(n) != 3) return false;
  return true;
}

/* Fortran writes D for E. */
static bool take_exponent(Numeral *n) {
  if ((*n->at | 32) != 'e' && (*n->at | 32) != 'd') return false;
  n->at++;
  bool negative = take_sign(n);
  int power = 0;
  for (; n->at < n->end && is_digit(*n->at); n->at++, n->scaled = true)
    power = (int)min64(10 * power + (*n->at - '0'), 100000);
  n->power += negative ? -power : power;
  return n->scaled && n->at == n->end;
}

static inline bool scan(Token t, char decimal, Numeral *n) {
  *n = (Numeral){.at = t.at, .end = t.at + t.length};
  if (t.length > LONGEST_NUMBER) return false;
  take_affixes(n);
  n->first = n->at;
  int leading = take_digits(n);
  bool may_group = n->at < n->end && *n->at != decimal && leading >= 1 && leading <= 3;
  if (may_group && *n->first != '0' && !take_groups(n, decimal)) return false;
  n->whole = n->count;
  n->marked = sees(n, decimal);
  if (n->marked) n->at++, n->power = -take_digits(n);
  n->last = n->at;
  if (decimal == ',' && n->marked && (n->whole == 0 || n->whole == n->count)) return false;
  return n->count > 0 && (n->at == n->end || take_exponent(n));
}

static bool read_special(Token t, double *v) {
  Numeral n = {.at = t.at, .end = t.at + t.length};
  bool negative = take_sign(&n);
  t = (Token){n.at, (size_t)(n.end - n.at)};
  *v = copysign(token_is(t, "nan") ? NAN : INFINITY, negative ? -1 : 1);
  return isnan(*v) || token_is(t, "inf") || token_is(t, "infinity");
}

static bool is_missing(Token t) {
  return t.length == 0 || token_is(t, "NA") || token_is(t, "N/A") || token_is(t, "#N/A") ||
         token_is(t, "NULL");
}

static bool is_marker(Token t) {
  size_t stars = 0;
  while (stars < t.length && t.at[stars] == '*') stars++;
  return stars == t.length || token_is(t, "?") || token_is(t, "-") || token_is(t, ".") ||
         token_is(t, "--");
}

/* Whether its decimal mark could as well be setting thousands apart. */
static bool could_group(const Numeral *n) {
  return !n->grouped && !n->scaled && n->whole >= 1 && n->whole <= 3 && n->count == n->whole + 3 &&
         *n->first != '0';
}

/* Only NA, NaN, Inf, R$ and the like begin with a letter. */
static bool begins_word(char c) {
  return (c | 32) >= 'a' && (c | 32) <= 'z' && !strchr("inru", c | 32);
}

Content numeral_content(Token t) {
  Numeral n;
  double v;
  if (t.length == 0) return MISSING;
  if (begins_word(*t.at)) return WORD;
  bool pointed = scan(t, '.', &n);
  if (pointed && n.marked) return could_group(&n) ? POINT_OR_GROUP : POINTED;
  if (pointed && !n.grouped) return PLAIN;
  if (scan(t, ',', &n)) return !pointed ? COMMAED : n.marked ? COMMA_OR_GROUP : PLAIN;
  if (pointed) return POINTED;
  if (is_missing(t)) return MISSING;
  return is_marker(t) ? MARKER : read_special(t, &v) ? SPECIAL : WORD;
}

int numeral_symbol(Token t) {
  if (is_digit(t.at[*t.at == '-']) && is_digit(t.at[t.length - 1])) return 0;
  Numeral n = {.at = t.at, .end = t.at + t.length};
  take_affixes(&n);
  return n.symbol;
}

/* As C reads it in any locale: digits, and a power of ten. */
static Token respell(const Numeral *n, char *room) {
  char *to = room;
  if (n->negative) *to++ = '-';
  for (const char *p = n->first; p < n->last; p++)
    if (is_digit(*p)) *to++ = *p;
  if (n->power) {
    *to++ = 'e';
    *to++ = n->power < 0 ? '-' : '+';
    for (int unit = 100000; unit > 0; unit /= 10) *to++ = (char)('0' + abs(n->power) / unit % 10);
  }
  *to = '\0';
  return (Token){room, (size_t)(to - room)};
}

static bool has_wrapped(const Numeral *n) {
  int count = n->count;
  for (const char *p = n->first; count > EXACT_DIGITS && (*p == '0' || !is_digit(*p)); p++)
    count -= *p == '0';
  return count > EXACT_DIGITS;
}

static uint64_t power_of_five(int k) {
  uint64_t product = 1;
  for (uint64_t square = 5; k > 0; k /= 2, square *= square) product *= k % 2 ? square : 1;
  return product;
}

/* 10^k is 5^k 2^k, so each way rounds only once. The wide quotient has over 60 bits, and the last
   of them stands for any remainder. */
static double scale(uint64_t digits, int power) {
  int k = abs(power);
  uint64_t five = power_of_five(k);
  double two = (double)(1 << k);
  if (power >= 0) return (power ? (double)((__uint128_t)digits * five) : (double)digits) * two;
  if ((digits | five) >> 53 == 0 || digits == 0) return (double)digits / ((double)five * two);
  int shift = 62 + floor_log2((int64_t)five) - (63 - __builtin_clzll(digits));
  __uint128_t wide = (__uint128_t)digits << shift;
  uint64_t quotient = (uint64_t)(wide / five);
  return ldexp((double)(quotient | ((__uint128_t)quotient * five != wide)), power - shift);
}

static double real_value(const Numeral *n) {
  char room[LONGEST_NUMBER + 16];
  if (has_wrapped(n) || abs(n->power) > EXACT_POWER) return strtod(respell(n, room).at, NULL);
  return n->negative ? -scale(n->digits, n->power) : scale(n->digits, n->power);
}

static bool read_integer(const Numeral *n, Scalar type, Word *w) {
  char room[LONGEST_NUMBER + 16];
  return token_number(respell(n, room), type, w);
}

bool numeral_read(Token t, char decimal, Scalar type, Word *w) {
  Numeral n;
  double v = NAN;
  bool finite = scan(t, decimal, &n);
  if (!is_float(type)) return finite && read_integer(&n, type, w);
  if (finite) v = real_value(&n);
  else if (!is_missing(t) && !is_marker(t) && !read_special(t, &v)) return false;
  *w = type == F64 ? (Word){.f64 = v} : word_real(F32, v);
  return !finite || !isinf(type == F64 ? v : w->f32);
}

Scalar numeral_exact_type(Token t, Content content) {
  Numeral n;
  Word w;
  char decimal = content == COMMAED ? ',' : '.';
  if (t.length <= SAFE_DIGITS || memchr(t.at, decimal, t.length) || !scan(t, decimal, &n) ||
      n.scaled)
    return F64;
  if (read_integer(&n, I64, &w)) return (__int128_t)(double)w.i != w.i ? I64 : F64;
  return read_integer(&n, U64, &w) && (__uint128_t)(double)w.u != w.u ? U64 : F64;
}

static bool take_ornament(Numeral *n) {
  static const char *const ornaments[] = {"USD ", "EUR ", "GBP ", "CHF ", "\xc2\xa0"};
  if (n->at < n->end && *n->at && strchr("(<>~'=\", ", *n->at)) return n->at++, true;
  for (int k = 0; k < COUNT_OF(ornaments); k++)
    if (take(n, ornaments[k])) return true;
  return false;
}

bool numeral_is_dressed(Token t) {
  Numeral n = {.at = t.at, .end = t.at + t.length};
  while (take_ornament(&n)) continue;
  while (take_last(&n, ")") || take_last(&n, "\"") || take_last(&n, "-")) continue;
  return numeral_content((Token){n.at, (size_t)(n.end - n.at)}) >= PLAIN;
}
