# Coverage-guided fuzzing of the parsers, which needs clang and its libFuzzer.

PARSERS ?= bytecode npy mtx table safetensors media
FUZZ_SECONDS ?= 600

FUZZER = $(BUILD)/libfuzzer
FUZZER_OBJECTS := $(patsubst %.c,$(FUZZER)/%.o,$(SOURCES) $(wildcard spec/fuzz/*.c))
FUZZER_CC = clang $(LANGUAGE) $(ARITHMETIC) -O1 -gline-tables-only -Wno-pass-failed \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION

# See spec/fuzz/bounds.c.
BOUNDED = buffer_new buffer_release text_extend arena_alloc

$(FUZZER)/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZER_CC) -MMD -MP -c $< -o $@

$(FUZZER)/fuzzer: $(FUZZER_OBJECTS) $(BUILD)/embedded.o
	$(FUZZER_CC) $^ $(BOUNDED:%=-Wl,--wrap=%) $(LUA_LIBS) $(LIBRARIES) -o $@

.PHONY: fuzz fuzz-parsers
fuzz: fuzz-parsers

fuzz-parsers: $(FUZZER)/fuzzer
	@for parser in $(PARSERS); do \
	  scripts/fuzz-parser $(FUZZER) $$parser -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

-include $(FUZZER_OBJECTS:.o=.d)
