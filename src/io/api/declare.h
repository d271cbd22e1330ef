/*
** The headers of this folder declare the parts of each file library that are used, so that building
** needs none of them. Constants, structs and functions are lists, which spec/prototypes/files.c
** checks against the libraries' own headers. An enumeration is `int`, or `unsigned` if it has no
** negative member.
*/
#ifndef PN_IO_API_DECLARE_H
#define PN_IO_API_DECLARE_H

#include "base/context.h"

#define DECLARE_CONSTANT(name, value) name = (value),
#define DECLARE_FIELD(type, name) __typeof__(type) name;
#define DECLARE_FUNCTION(result, name, parameters) result(*name) parameters;

#endif
