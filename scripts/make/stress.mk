# The checks of docs/guarantees.md that are too long for `make test`, and the module that injects faults.

FAULT_SOURCES := $(wildcard spec/faults/*.c)
WRAPPED = $(shell sed -n 's/^WRAP.[^,]*, \([a-z_0-9]*\),.*/\1/p' $(FAULT_SOURCES))

$(BUILD)/faults.so: $(FAULT_SOURCES) spec/faults/faults.h $(OBJECTS)
	$(COMPILE) -shared $(LDFLAGS) $(FAULT_SOURCES) $(OBJECTS) $(WRAPPED:%=-Wl,--wrap=%) $(LIBRARIES) -o $@

test: $(BUILD)/faults.so

PROGRAMS ?= 100000
FIRST_SEED ?= 1
STRESS_SECONDS ?= 600

STRESS = LUA_CPATH_5_4='$(BUILD)/?.so;;' PERILUNE_CACHE_DIR=$(abspath $(BUILD))/cache/perilune
IN_FOLDER = folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && $(STRESS)
RUN_PROGRAMS = $(LUA) spec/programs/run.lua $(PROGRAMS) $(FIRST_SEED)

.PHONY: fuzz fuzz-programs faults growth large soak coverage

fuzz: fuzz-programs

fuzz-programs: $(BUILD)/perilune.so
	$(STRESS) PERILUNE_JIT=never $(RUN_PROGRAMS)
	$(STRESS) PERILUNE_JIT=always $(RUN_PROGRAMS) $(STRESS_SECONDS)
	$(STRESS) PERILUNE_DEVICE=opencl $(RUN_PROGRAMS) $(STRESS_SECONDS)

faults: $(BUILD)/faults.so $(BUILD)/mock.so
	$(IN_FOLDER) PERILUNE_JIT=never $(LUA) spec/faults/run.lua "$$folder" all host lua system interrupt
	$(IN_FOLDER) PERILUNE_JIT=always $(LUA) spec/faults/run.lua "$$folder" all host system interrupt
	$(IN_FOLDER) PERILUNE_JIT=always $(LUA) spec/faults/run.lua "$$folder" programs lua
	$(IN_FOLDER) PERILUNE_DEVICE=cuda PERILUNE_CUDA_LIBRARY=$(BUILD)/mock.so \
		PERILUNE_NVRTC_LIBRARY=$(BUILD)/mock.so $(LUA) spec/faults/run.lua "$$folder" all device driver

growth: $(BUILD)/perilune.so
	$(IN_FOLDER) $(LUA) spec/stress/growth.lua "$$folder"

large: $(BUILD)/perilune.so
	$(IN_FOLDER) $(LUA) spec/stress/large.lua "$$folder"

soak: $(BUILD)/perilune.so
	$(IN_FOLDER) $(LUA) spec/stress/soak.lua "$$folder" $(STRESS_SECONDS)

# Threads share the counters, and a lost count can make a line seem to have run.
coverage:
	PERILUNE_SPEC_INSTRUMENTED=1 \
		$(MAKE) BUILD=$(BUILD)/coverage CFLAGS='-O1 -g --coverage -fprofile-update=atomic' test
	gcovr --filter src/ --fail-under-line 90 $(BUILD)/coverage
