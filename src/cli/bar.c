/* The progress bar. It takes one line, and leaves nothing behind. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/context.h"
#include "cli/cli.h"

#define PATIENCE 1.0 /* seconds before it appears */
#define ERASE "\r\033[K"

enum { WIDEST = 40, USUAL_COLUMNS = 80, TEXT_ROOM = 40 };

/* Whether it is a terminal that takes escape sequences. */
static bool is_screen(int fd) {
  const char *kind = getenv("TERM");
  return isatty(fd) && kind && strcmp(kind, "dumb") != 0;
}

bool wants_colour(int fd) {
  const char *refusal = getenv("NO_COLOR");
  return is_screen(fd) && !(refusal && *refusal);
}

int screen_columns(int fd) {
  struct winsize size;
  return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

static void spell_left(char *text, double fraction, double seconds) {
  double left = ceil(seconds * (1 - fraction) / fraction);
  if (fraction <= 0) snprintf(text, TEXT_ROOM, "%.0f s so far", floor(seconds));
  else if (left < 100) snprintf(text, TEXT_ROOM, "%.0f s left", left);
  else if (left < 6000) snprintf(text, TEXT_ROOM, "%.0f min left", left / 60);
  else if (left < 2e5) snprintf(text, TEXT_ROOM, "%.0f h left", left / 3600);
  else snprintf(text, TEXT_ROOM, "%.0f days left", left / 86400);
}

/* A line that wrapped could not be drawn over. */
static void draw(const char *step, double fraction, double seconds) {
  char left[TEXT_ROOM], cells[WIDEST + 1] = "", line[WIDEST + 3 * TEXT_ROOM];
  int room = screen_columns(STDERR_FILENO) - 1, width = (int)clamp64(room - TEXT_ROOM, 4, WIDEST);
  memset(cells, '-', (size_t)width);
  memset(cells, '#', (size_t)(fraction * width));
  spell_left(left, fraction, seconds);
  snprintf(line, sizeof line, "%.20s [%s] %2d%%  %s", step, cells, (int)(100 * fraction), left);
  fprintf(stderr, "\r%.*s\033[K", room, line);
}

/* A job in the background must not draw over the shell. */
static void report(void *data, const char *step, double fraction, double seconds) {
  static bool shown;
  (void)data;
  if (fraction == 1 && shown) fputs(ERASE, stderr);
  shown = fraction < 1 && seconds >= PATIENCE && tcgetpgrp(STDERR_FILENO) == getpgrp();
  if (shown) draw(step, fraction, seconds);
}

void bar_open(perilune_Engine *engine) {
  if (is_screen(STDERR_FILENO)) perilune_set_progress(engine, report, NULL);
}
