/* Numbers as they are written in tables, with either decimal mark, their thousands set apart, and
   a currency or percent sign. Nothing here depends on the locale. */
#ifndef PN_NUMERAL_H
#define PN_NUMERAL_H

#include "io/words.h"

typedef enum Content {
  MISSING,
  MARKER, /* punctuation that stands for a missing number */
  WORD,
  SPECIAL, /* NaN or an infinity, which in a column of words is a word */
  PLAIN,   /* the same under either decimal mark */
  POINTED, /* a number only if the decimal mark is a point */
  COMMAED,
  POINT_OR_GROUP, /* 1.234 */
  COMMA_OR_GROUP, /* 1,234 */
  CONTENTS
} Content;

Content numeral_content(Token t);
static inline bool is_numeral(Content c) { return c >= SPECIAL; }

/* False unless it is a number under this mark, and the type holds it. What is missing is NaN. */
bool numeral_read(Token t, char decimal, Scalar type, Word *w);

/* Tells apart the currency and percent signs of numbers. It is 0 for one with none. */
int numeral_symbol(Token t);

/* I64 or else U64, if it is written as an integer which that holds and f64 would round; else F64.
 */
Scalar numeral_exact_type(Token t, Content content);

/* Whether a word is a number in brackets, or after a mark: (5), <5, '5 or USD 5. */
bool numeral_is_dressed(Token t);

#endif
