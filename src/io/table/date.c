/*
** A date is a day, then perhaps a time, then perhaps an offset:
**
**   2024-03-09  2024/3/9  2024-03  20240309  2024     9.3.2024  3/9/24  9 Mar 2024  March 9, 2024
**   2024-W10-6  2024-W10
**   T14:05      14:05:30.25        T140530   2:05 PM
**   Z  UTC      +01:00  -0500  +01
*/
#include "io/table/date.h"

#include <string.h>
#include <strings.h>
#include <time.h>

/* As in POSIX, a year of two digits is between 1969 and 2068. */
enum { PIVOT = 69, MOST_DIGITS = 9, LONGEST_DATE = 64 };

typedef struct Scanner {
  const char *at, *end;
} Scanner;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; }

/* Takes one character of a set, and gives it or 0. */
static char take_one(Scanner *s, const char *set) {
  return s->at < s->end && *s->at && strchr(set, *s->at) ? *s->at++ : '\0';
}

static bool take_word(Scanner *s, const char *word) {
  size_t n = strlen(word);
  bool found = (size_t)(s->end - s->at) >= n && strncasecmp(s->at, word, n) == 0;
  if (found) s->at += n;
  return found;
}

static void skip(Scanner *s, const char *set) {
  while (take_one(s, set)) continue;
}

/* Gives the count of digits. */
static int take_number(Scanner *s, int *value) {
  int count = 0;
  for (*value = 0; s->at < s->end && is_digit(*s->at) && count < MOST_DIGITS; count++)
    *value = 10 * *value + (*s->at++ - '0');
  return count;
}

static bool take_small(Scanner *s, int *value) {
  int digits = take_number(s, value);
  return digits == 1 || digits == 2;
}

/* An English name, or its first three letters or more. */
static bool take_month(Scanner *s, int *month) {
  static const char *const names[] = {"january",   "february", "march",    "april",
                                      "may",       "june",     "july",     "august",
                                      "september", "october",  "november", "december"};
  size_t n = 0;
  while (s->at + n < s->end && is_letter(s->at[n])) n++;
  for (int k = 0; n >= 3 && k < COUNT_OF(names); k++) {
    if ((*s->at | 32) != *names[k] || strncasecmp(s->at, names[k], n) != 0) continue;
    s->at += n;
    *month = k + 1;
    return true;
  }
  return false;
}

/* An English name or its first three letters, which adds nothing to the date after it. */
static void skip_weekday(Scanner *s) {
  static const char *const names[] = {"monday", "tuesday",  "wednesday", "thursday",
                                      "friday", "saturday", "sunday"};
  size_t n = 0;
  while (s->at + n < s->end && is_letter(s->at[n])) n++;
  for (int k = 0; n >= 3 && k < COUNT_OF(names); k++) {
    if (strncasecmp(s->at, names[k], n) != 0) continue;
    s->at += n;
    skip(s, ", ");
    return;
  }
}

static bool take_year(Scanner *s, Date *d) {
  int digits = take_number(s, &d->year);
  d->short_year = digits == 2;
  if (d->short_year) d->year += d->year < PIVOT ? 2000 : 1900;
  return digits == 2 || digits == 4;
}

/* The first week of a year is the one that has 4 January. A week that the year lacks is given a
   month that none has. */
static bool take_week(Scanner *s, Date *d) {
  int week, weekday = 1;
  if (take_number(s, &week) != 2 || (take_one(s, "-") && take_number(s, &weekday) != 1))
    return false;
  struct tm day = {.tm_year = d->year - 1900, .tm_mday = 4};
  timegm(&day);
  day.tm_mday += 7 * (week - 1) + 3 - (day.tm_wday + 6) % 7; /* its Thursday */
  timegm(&day);
  bool exists = day.tm_year == d->year - 1900 && weekday >= 1 && weekday <= 7;
  day.tm_mday += weekday - 4;
  timegm(&day);
  *d = (Date){day.tm_year + 1900, exists ? day.tm_mon + 1 : 13, .day = day.tm_mday};
  return true;
}

static bool take_after_year(Scanner *s, Date *d) {
  char mark = take_one(s, "-/.");
  if (!mark) return s->at == s->end;
  if (mark == '-' && take_one(s, "W")) return take_week(s, d);
  if (!take_month(s, &d->month) && !take_small(s, &d->month)) return false;
  if (s->at == s->end) return mark != '.' && d->month >= 1 && d->month <= 12;
  return take_one(s, "-/.") == mark && take_small(s, &d->day);
}

static bool take_after_day(Scanner *s, Date *d) {
  char mark = take_one(s, "-/. ");
  skip(s, " ");
  if (take_month(s, &d->month)) {
    skip(s, "-/., ");
    return take_year(s, d);
  }
  d->unordered = true;
  return mark && mark != ' ' && take_small(s, &d->month) && take_one(s, "-/.") == mark &&
         take_year(s, d);
}

static bool take_after_month(Scanner *s, Date *d) {
  int number;
  skip(s, "-/. ");
  int digits = take_number(s, &number);
  if (digits == 4) {
    d->year = number;
    return true;
  }
  d->day = number;
  skip(s, "-/, ");
  return (digits == 1 || digits == 2) && take_year(s, d);
}

static bool take_day(Scanner *s, Date *d) {
  int number;
  switch (take_number(s, &number)) {
  case 0: return take_month(s, &d->month) && take_after_month(s, d);
  case 1:
  case 2: d->day = number; return take_after_day(s, d);
  case 4: d->year = number; return take_after_year(s, d);
  case 8:
    *d = (Date){.year = number / 10000, .month = number / 100 % 100, .day = number % 100};
    return true;
  default: return false;
  }
}

/* hh, hhmm, hhmmss, hh:mm or hh:mm:ss. Gives how many of the three there are, or 0. */
static int take_clock(Scanner *s, int parts[3]) {
  int number, digits = take_number(s, &number), count = 1;
  if (digits == 4 || digits == 6) {
    for (int k = digits / 2 - 1; k >= 0; k--, number /= 100) parts[k] = number % 100;
    return digits / 2;
  }
  if (digits != 1 && digits != 2) return 0;
  for (parts[0] = number; count < 3 && take_one(s, ":"); count++)
    if (take_number(s, &parts[count]) != 2) return 0;
  return count;
}

static bool take_fraction(Scanner *s, Date *d) {
  double digits = 0, scale = 1;
  for (; s->at < s->end && is_digit(*s->at); scale *= 10) digits = 10 * digits + (*s->at++ - '0');
  d->fraction = digits / scale;
  return scale > 1;
}

static bool take_time(Scanner *s, Date *d) {
  int parts[3] = {0}, count = take_clock(s, parts);
  if (count == 0 || (count == 3 && take_one(s, ".,") && !take_fraction(s, d))) return false;
  d->hour = parts[0];
  d->minute = parts[1];
  d->second = parts[2];
  skip(s, " \xe2\x80\xaf"); /* and the narrow space that some systems put before PM */
  bool afternoon = take_word(s, "PM");
  if (!afternoon && !take_word(s, "AM")) return true;
  d->hour = d->hour % 12 + (afternoon ? 12 : 0);
  return parts[0] >= 1 && parts[0] <= 12;
}

static bool take_offset(Scanner *s, Date *d) {
  int parts[3] = {0};
  skip(s, " ");
  if (take_word(s, "Z")) return true;
  if (!take_word(s, "UTC")) take_word(s, "GMT");
  char sign = take_one(s, "+-");
  if (!sign) return true;
  int count = take_clock(s, parts);
  d->offset = (60 * parts[0] + parts[1]) * (sign == '-' ? -1 : 1);
  return (count == 1 || count == 2) && parts[0] < 24 && parts[1] < 60;
}

bool date_scan(Token t, Date *d) {
  Scanner s = {t.at, t.at + t.length};
  *d = (Date){.month = 1, .day = 1};
  if (t.length > LONGEST_DATE) return false;
  skip_weekday(&s);
  if (!take_day(&s, d)) return false;
  if (s.at == s.end) return true;
  if (!take_one(&s, "Tt, ")) return false;
  skip(&s, " ");
  return take_time(&s, d) && take_offset(&s, d) && s.at == s.end;
}

/* timegm moves a day that does not exist into another month. ISO 8601 allows a leap second, and
   24:00 for the end of a day. */
bool date_seconds(const Date *d, bool day_first, double *seconds) {
  bool swapped = d->unordered && !day_first;
  int month = swapped ? d->day : d->month, day = swapped ? d->month : d->day;
  struct tm midnight = {.tm_year = d->year - 1900, .tm_mon = month - 1, .tm_mday = day};
  time_t start = timegm(&midnight);
  int clock = 3600 * d->hour + 60 * d->minute + d->second;
  *seconds = (double)(start + clock - 60L * d->offset) + d->fraction;
  return midnight.tm_mon == month - 1 && midnight.tm_mday == day && d->minute < 60 &&
         d->second <= 60 && (d->hour < 24 || clock + d->fraction == 24 * 3600);
}
