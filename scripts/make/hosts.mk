# The hosts among the examples and the specs.

HOSTS := $(addprefix $(BUILD)/hosts/,host particles flock guest loader plus)
LINK_HOST = -Isrc $(LUA_CFLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $< \
	$(BUILD)/libperilune.a $(LUA_LIBS) $(LIBRARIES) -o $@

$(BUILD)/hosts/%: examples/%.c $(BUILD)/libperilune.a
	@mkdir -p $(@D)
	$(CC) $(LINK_HOST)

# The flock again, with the kernels that two seconds of it use.
$(BUILD)/hosts/flock_kernels.c: $(BUILD)/hosts/flock examples/flock.lua
	PERILUNE_CACHE_DIR=$(abspath $(BUILD))/cache/perilune $^ 125 $@ > /dev/null

$(BUILD)/hosts/flock_bundled: examples/flock.c $(BUILD)/hosts/flock_kernels.c
	$(CC) -DBUNDLED $(BUILD)/hosts/flock_kernels.c $(LINK_HOST)

$(BUILD)/hosts/%: spec/hosts/%.c $(BUILD)/libperilune.a
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(LINK_HOST)

$(BUILD)/hosts/%: spec/hosts/%.cpp $(BUILD)/libperilune.a
	@mkdir -p $(@D)
	$(CXX) -std=c++11 -pedantic $(LINK_HOST)

# A module that is a host must share the engine that `require "perilune"` loads.
LINK_MODULE = $(CC) $(LANGUAGE) $(WARNINGS) -fPIC -shared $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $< \
	-L$(BUILD) -l:perilune.so -Wl,-rpath,'$$ORIGIN' -ldl -pthread -o $@

$(BUILD)/host.so: spec/hosts/host.c $(BUILD)/perilune.so
	$(LINK_MODULE)

.PHONY: hosts
hosts: $(HOSTS) $(BUILD)/host.so $(BUILD)/libperilune.so
test: hosts

$(BUILD)/particle_host.so: scripts/bench/particles.c $(BUILD)/perilune.so
	$(LINK_MODULE) -O3

bench: $(BUILD)/particle_host.so
