/*
** The message of a site is a template, which takes the values that its check carries:
**
**   %%      a percent sign
**   %d ...  C's d i o x X c e E f F g G a A, with flags, width and precision, as string.format
**   %s      a number or a boolean as tostring gives it
**   %?      takes a bool. If that is false, the next conversion takes its value and prints nothing
*/
#ifndef PN_MESSAGE_H
#define PN_MESSAGE_H

#include "ir/type.h"

/* A conversion that is malformed, or that has no value left, is copied as it stands. */
void message_format(Text *t, const char *message, const Scalar *types, const Word *values,
                    int count);

#endif
