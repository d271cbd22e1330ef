/*
** Reading a text line by line and word by word. Lines end in LF, CRLF or CR. A '%' starts a
** comment. Numbers follow the thread's locale, so the caller brackets its work with locale_enter.
*/
#ifndef PN_IO_WORDS_H
#define PN_IO_WORDS_H

#include <locale.h>

#include "ir/type.h"

/* The text has a zero byte at `end`. Lines count from 1. */
typedef struct WordCursor {
  const char *at, *end;
  int64_t line;
} WordCursor;

typedef struct Token {
  const char *at;
  size_t length;
} Token;

/* Gives this thread the C locale, and returns the one to put back, or NULL on failure. */
locale_t locale_enter(Context *cx);
void locale_leave(locale_t old);

/* Goes past white space and line ends. */
void cursor_skip_space(WordCursor *c);

/* Goes to the next word, on whatever line. At the end of the text it stays, and gives false. */
bool cursor_find_word(WordCursor *c);

/* Goes to the end of the line. */
void cursor_skip_line(WordCursor *c);

/* The next word of this line. It is empty if there is none. */
Token cursor_take(WordCursor *c);

/* In any letter case. */
bool token_is(Token t, const char *word);

/* Whether it is UTF-8 with no control character. */
bool token_is_printable(Token t);

/* For messages: quoted, cut short, and in printable UTF-8. */
Name token_name(Token t);

/* As any type but F32. Fortran's 1D3 is a real, and an exact 3.0 or 1e3 is an integer. */
bool token_number(Token t, Scalar type, Word *w);

typedef struct Digits {
  char at[32];
} Digits;

/* An f32 or f64, so that it reads back to the same bits, but for the payload of a NaN. */
Digits real_digits(Scalar type, double v);

#endif
