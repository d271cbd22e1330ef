/* Dates as they are written in tables. Nothing here depends on the locale or the time zone. */
#ifndef PN_DATE_H
#define PN_DATE_H

#include "io/words.h"

typedef struct Date {
  int year, month, day; /* if it is unordered, as if the day came first */
  int hour, minute, second;
  double fraction;
  int offset;      /* minutes east of UTC */
  bool unordered;  /* it begins with two numbers, of which either may be the day */
  bool short_year; /* which then could even be the day */
} Date;

/* Whether the text has the form of a date, be it an impossible one. */
bool date_scan(Token t, Date *d);

/* Seconds since 1970. False if there is no such day or time. */
bool date_seconds(const Date *d, bool day_first, double *seconds);

#endif
