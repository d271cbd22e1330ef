#include "lua/bind/file/columns.h"

#include <inttypes.h>

#include "io/table/records.h"

static char check_character(Frame *f, int index, const char *what) {
  const char *text = index ? check_string(f, index, what) : "";
  if (index && strlen(text) != 1) frame_error(f, "%s must be one character", what);
  return text[0];
}

static TableOptions check_marks(Frame *f, const Options *o, char usual) {
  TableOptions t = {.usual = usual};
  t.delimiter = check_character(f, GIVEN(o, delimiter), "delimiter");
  t.decimal = check_character(f, GIVEN(o, decimal), "decimal");
  if (t.delimiter && !is_delimiter(t.delimiter))
    frame_error(f, "delimiter must be a space, a tab or one of %s", &DELIMITERS[2]);
  if (t.decimal && t.decimal != '.' && t.decimal != ',')
    frame_error(f, "decimal must be \".\" or \",\"");
  return t;
}

static ColumnKey check_key(Frame *f, const char *what, bool numbers) {
  if (lua_type(f->L, -1) == LUA_TSTRING) {
    const char *name = check_string(f, lua_gettop(f->L), "a name");
    return (ColumnKey){.name = {name, strlen(name)}};
  }
  if (!numbers || lua_type(f->L, -1) != LUA_TNUMBER)
    frame_error(f, "%s must hold %s, not %s", what, numbers ? "names or numbers" : "strings",
                luaL_typename(f->L, -1));
  int64_t number = check_integer(f, lua_gettop(f->L), "a column");
  if (number < 1) frame_error(f, "%s count from 1, so there is no column %" PRId64, what, number);
  return (ColumnKey){.number = number};
}

/* One column may stand for a list. Other keys are let be, so that the names from load will do. */
static ColumnList check_column_list(Frame *f, int index, const char *what, bool numbers) {
  lua_State *L = f->L;
  if (!index) return (ColumnList){0};
  bool list = lua_istable(L, index);
  if (!list && !lua_isstring(L, index))
    frame_error(f, "%s must be a list, not %s", what, luaL_typename(L, index));
  int64_t count = !list ? 1 : numbers ? check_list(f, index, what) : (int64_t)lua_rawlen(L, index);
  if (count > MAX_COLUMNS) frame_error(f, "%s is past the limit of 2^20 columns", what);
  ColumnKey *at = frame_scratch(f, sizeof *at * (size_t)count);
  lua_createtable(L, (int)count, 0); /* keeps the strings, whatever a finalizer does to the list */
  for (int k = 0; k < count; k++) {
    if (list) lua_rawgeti(L, index, k + 1);
    else lua_pushvalue(L, index);
    at[k] = check_key(f, what, numbers);
    lua_rawseti(L, -2, k + 1);
  }
  return (ColumnList){at, (int)count};
}

static int64_t check_lines(Frame *f, int index, const char *what, int64_t if_true) {
  if (!index) return UNTOLD;
  if (lua_isboolean(f->L, index)) return lua_toboolean(f->L, index) ? if_true : 0;
  int64_t n = lua_type(f->L, index) == LUA_TNUMBER ? check_integer(f, index, what) : -1;
  if (n < 0) frame_error(f, "%s must be true, false or a count of lines", what);
  return min64(n, MAX_ELEMENTS);
}

/* Replaces the float on top by all its digits, with a point in any locale. */
static void respell_real(Frame *f) {
  locale_t old = locale_enter(f->cx);
  frame_check(f, old);
  Digits digits = real_digits(F64, lua_tonumber(f->L, -1));
  locale_leave(old);
  lua_pop(f->L, 1);
  lua_pushstring(f->L, digits.at);
}

/* The texts of a list of strings and numbers, or of one such value. What keeps them is added to the
   table at `anchor`. */
static TokenList check_texts(Frame *f, int index, int anchor, const char *what) {
  lua_State *L = f->L;
  bool list = lua_istable(L, index);
  int64_t count = list ? check_list(f, index, what) : 1;
  Token *at = frame_scratch(f, sizeof *at * (size_t)count);
  lua_rawseti(L, anchor, (lua_Integer)lua_rawlen(L, anchor) + 1);
  for (int64_t k = 0, kept = (int64_t)lua_rawlen(L, anchor); k < count; k++) {
    if (list) lua_rawgeti(L, index, k + 1);
    else lua_pushvalue(L, index);
    if (!lua_isstring(L, -1))
      frame_error(f, "%s must hold strings or numbers, not %s", what, luaL_typename(L, -1));
    if (lua_type(L, -1) == LUA_TNUMBER && !lua_isinteger(L, -1)) respell_real(f);
    at[k].at = lua_tolstring(L, -1, &at[k].length);
    lua_rawseti(L, anchor, ++kept);
  }
  return (TokenList){at, count};
}

static TokenList check_markers(Frame *f, int index) {
  if (!index) return (TokenList){0};
  lua_newtable(f->L);
  TokenList markers = check_texts(f, index, lua_gettop(f->L), "missing");
  if (markers.count > MAX_MARKERS)
    frame_error(f, "missing is past the limit of %d markers", MAX_MARKERS);
  return markers;
}

/* Those of each column, from the field `categories` of the names, or NULL if it has none. */
static const TokenList *check_labels(Frame *f, int names, const ColumnList *columns) {
  lua_State *L = f->L;
  if (!names || !lua_istable(L, names)) return NULL;
  lua_pushliteral(L, "categories");
  if (lua_rawget(L, names) == LUA_TNIL) return NULL;
  int categories = lua_gettop(L), anchor = categories + 1;
  if (!lua_istable(L, categories))
    frame_error(f, "names.categories must be a table, not %s", luaL_typename(L, categories));
  lua_newtable(L);
  TokenList *labels = frame_scratch(f, sizeof *labels * (size_t)columns->count);
  for (int j = 0; j < columns->count; j++) {
    lua_pushstring(L, columns->at[j].name.at);
    labels[j] = lua_rawget(L, categories) == LUA_TNIL
                    ? (TokenList){0}
                    : check_texts(f, lua_gettop(L), anchor, "a list of labels");
    lua_pop(L, 1);
  }
  return labels;
}

TableOptions check_table_load(Frame *f, const Options *o, char usual) {
  TableOptions t = check_marks(f, o, usual);
  t.header = check_lines(f, GIVEN(o, header), "header", SOMEWHERE);
  t.footer = check_lines(f, GIVEN(o, footer), "footer", 1);
  t.columns = check_column_list(f, GIVEN(o, columns), "columns", true);
  t.categories = check_column_list(f, GIVEN(o, categories), "categories", true);
  if (GIVEN(o, columns) && t.columns.count == 0)
    frame_error(f, "columns is empty; leave it out to keep them all");
  if (GIVEN(o, dates) && lua_isboolean(f->L, GIVEN(o, dates)))
    t.all_dates = lua_toboolean(f->L, GIVEN(o, dates));
  else t.dates = check_column_list(f, GIVEN(o, dates), "dates", true);
  if (GIVEN(o, dayfirst))
    t.order = option_flag(f, o, OPTION_dayfirst, false) ? DAY_FIRST : MONTH_FIRST;
  t.missing = check_markers(f, GIVEN(o, missing));
  t.typed = o->dtype;
  t.type = o->dtype ? type_domain(o->dtype) : F64;
  t.names = option_flag(f, o, OPTION_names, false);
  return t;
}

TableOptions check_table_save(Frame *f, const Options *o, char usual, int64_t columns) {
  TableOptions t = check_marks(f, o, usual);
  t.columns = check_column_list(f, GIVEN(o, names), "names", false);
  if (columns > MAX_COLUMNS)
    frame_error(f, "a table is limited to 2^20 columns; transpose it, or use .npy");
  if (GIVEN(o, names) && t.columns.count != columns)
    frame_error(f, "names must have one for each column, not %d for %" PRId64, t.columns.count,
                columns);
  if (t.delimiter && t.delimiter == t.decimal) frame_error(f, "delimiter and decimal must differ");
  t.labels = check_labels(f, GIVEN(o, names), &t.columns);
  return t;
}

static int64_t take_count(const char **at) {
  *at += sizeof(int64_t);
  return word_load(I64, *at - sizeof(int64_t)).i;
}

static void push_taken(lua_State *L, const char **at) {
  int64_t length = take_count(at);
  lua_pushlstring(L, *at, (size_t)length);
  *at += length;
}

/* The list of names is on top. */
static void set_labels(lua_State *L, int64_t column, int64_t count, const char **at) {
  luaL_getsubtable(L, -1, "categories");
  lua_rawgeti(L, -2, column);
  lua_newtable(L);
  for (int64_t k = 1; k <= count; k++) {
    push_taken(L, at);
    lua_rawseti(L, -2, k);
  }
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

void push_column_names(Frame *f, const Table *t) {
  const char *at = array_memory(t->names, 0);
  lua_newtable(f->L);
  for (int64_t j = 1; j <= t->values->shape.size[1]; j++) {
    push_taken(f->L, &at);
    lua_rawseti(f->L, -2, j);
    int64_t count = take_count(&at);
    if (count != UNTOLD) set_labels(f->L, j, count, &at);
  }
  lua_newtable(f->L);
  for (int64_t j = t->values->shape.size[1]; j >= 1; j--) { /* the first of a name wins */
    lua_rawgeti(f->L, -2, j);
    lua_pushinteger(f->L, j);
    lua_rawset(f->L, -3);
  }
  lua_setfield(f->L, -2, "column");
}
