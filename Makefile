# `make` builds build/perilune.so and build/perilune. The README lists the other targets.

BUILD ?= build
LUA ?= lua5.4
LUA_INCDIR ?= /usr/include/lua5.4
LUA_CFLAGS ?= -I$(LUA_INCDIR)
CFLAGS ?= -O2 -g
WARNINGS = -Wall -Wextra

# The interpreter must give the bits that compiled kernels give, so these are not optional.
ARITHMETIC = -fwrapv -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing
LANGUAGE = -std=c11 -D_GNU_SOURCE -Isrc -Ikernels $(LUA_CFLAGS)

# On a machine with no packages, a kit holds the libraries, whose warnings are not ours.
ifdef LUA_KIT
LANGUAGE += -isystem $(LUA_KIT)/include
endif

COMPILE = $(CC) $(LANGUAGE) $(ARITHMETIC) $(WARNINGS) -fPIC -fno-plt -fvisibility=hidden $(CPPFLAGS) $(CFLAGS)
LIBRARIES = -lsleef -lpng -lm -ldl -pthread

SOURCES := $(sort $(shell find src -name '*.c' ! -path 'src/cli/*' ! -path 'src/mpi/*'))
TEXTS := $(sort $(wildcard kernels/*/* src/lua/*.lua src/lua/*/*.lua src/reference/*))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/embedded.o

MAKEFLAGS += -j$(shell nproc)
.DELETE_ON_ERROR:

all: $(BUILD)/perilune.so

# A library is never unloaded, as a DLPack tensor's deleter may be called after lua_close. It does not
# export the names of a static library that is linked into it.
LINK_SHARED = $(CC) -shared -Wl,-z,nodelete,--exclude-libs,ALL $(CFLAGS) $(LDFLAGS)

$(BUILD)/perilune.so: $(OBJECTS)
	$(LINK_SHARED) $^ $(LIBRARIES) -o $@

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/src/ir/loops.o $(BUILD)/src/ops/fourier/fourier.o \
  $(addprefix $(BUILD)/src/ops/reduce/,pick.o small.o) \
  $(BUILD)/src/ops/algebra/batch.o $(BUILD)/src/ops/sort/items.o: override CFLAGS += -O3

$(BUILD)/embedded.c: scripts/embed.lua scripts/definitions.lua $(TEXTS)
	@mkdir -p $(@D)
	$(LUA) scripts/embed.lua $(TEXTS) > $@
	$(LUA) scripts/definitions.lua $(filter src/lua/library/%,$(TEXTS)) >> $@

$(BUILD)/embedded.o: $(BUILD)/embedded.c src/lua/frame.h
	$(COMPILE) -c $< -o $@

$(BUILD)/mock.so: $(wildcard spec/mock/*)
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) -O2 -fPIC -shared $(filter %.c,$^) -ldl -o $@

.PHONY: all setup demo test long-checks bench clean

setup:
	@scripts/setup

demo: $(BUILD)/perilune.so
	@LUA_CPATH_5_4='$(BUILD)/?.so' $(LUA) examples/sines.lua

test: $(BUILD)/perilune.so $(BUILD)/mock.so
	@LUA='$(LUA)' PERILUNE_BUILD='$(BUILD)' scripts/test $(SPECS)

long-checks:
	@scripts/check/run $(or $(CHECKS),long)

bench: $(BUILD)/perilune.so
	@scripts/bench/run $(ROWS)

clean:
	rm -rf $(BUILD)

include $(wildcard scripts/make/*.mk)

# In `make setup demo` the build waits for the packages, and in `make clean test` for the cleaning.
$(OBJECTS) $(BUILD)/embedded.c $(BUILD)/mock.so: | $(filter setup,$(MAKECMDGOALS))
ifneq ($(filter clean,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

-include $(OBJECTS:.o=.d)
