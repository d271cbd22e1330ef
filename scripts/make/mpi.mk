# perilune.mpi, which is built if pkg-config knows an MPI. The core does not depend on it.

MPI_PACKAGE ?= mpi-c
MPI_LIBRARIES ?= $(shell pkg-config --libs $(MPI_PACKAGE) 2>/dev/null)
MPI_CFLAGS ?= $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MPI_PACKAGE) 2>/dev/null))
MPI_MODULE := $(if $(MPI_LIBRARIES),$(BUILD)/perilune_mpi.so)
MPI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/mpi/*.c)) $(BUILD)/src/mpi/embedded.o

# It stays loaded after its Lua state has closed, to take leave of the other ranks at exit.
$(BUILD)/perilune_mpi.so: $(MPI_OBJECTS) $(BUILD)/src/lua/part.o
	$(LINK_SHARED) $^ $(MPI_LIBRARIES) -pthread -o $@

$(MPI_OBJECTS): override CPPFLAGS += $(MPI_CFLAGS)

$(BUILD)/src/mpi/embedded.c: scripts/embed.lua $(wildcard src/mpi/*.lua) | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(LUA) $^ > $@

$(BUILD)/src/mpi/embedded.o: $(BUILD)/src/mpi/embedded.c
	$(COMPILE) -c $< -o $@

$(BUILD)/hosts/funneled: spec/mpi/funneled.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(MPI_CFLAGS) $(CFLAGS) $< $(LUA_LIBS) $(MPI_LIBRARIES) -pthread -o $@

test: $(if $(MPI_MODULE),$(BUILD)/hosts/funneled)
module test bench: $(MPI_MODULE)

-include $(MPI_OBJECTS:.o=.d)
