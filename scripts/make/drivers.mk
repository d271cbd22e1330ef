# What the specs of the GPU drivers need, besides the mock driver.

$(BUILD)/old_opencl.so: spec/support/old_opencl.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -fPIC -shared $< -Wl,--no-as-needed -l:libOpenCL.so.1 -ldl -o $@

$(BUILD)/old_opencl.so: | $(filter setup,$(MAKECMDGOALS))
test: $(BUILD)/old_opencl.so
