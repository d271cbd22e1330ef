/*
** build/faults.so is the engine's own objects, linked so that their calls to the C library and to
** drivers pass through here, where the Nth can fail. The engine has no hook for it.
*/
#ifndef faults_h
#define faults_h

#include <stdatomic.h>
#include <stdbool.h>

/* KILL is due wherever SYSTEM is, and DEVICE wherever DRIVER is, but as a want of memory. */
typedef enum Kind { HOST, LUA, SYSTEM, KILL, DEVICE, DRIVER, INTERRUPT } Kind;

/* Counts a call of this kind, and tells whether it must fail. */
bool faults_due(Kind kind);

/* What the engine has taken and not given back. */
typedef struct Held {
  atomic_long blocks, mapped_bytes, threads, libraries, driver_objects;
} Held;

extern Held faults_held;

/* Lies for the engine: how much faster its clock runs, and whether it has another user's id. */
extern int faults_haste;
extern bool faults_stranger;

/* Defines what the engine gets for a function. The make rule gives --wrap each name so defined. */
#define WRAP(result, name, ...)                                                                    \
  result __real_##name(__VA_ARGS__);                                                               \
  result __wrap_##name(__VA_ARGS__)

#endif
