# The example plugin, built once by its own Makefile for the tests and the benchmark.
EXAMPLE_PLUGINS := $(BUILD)/examples/libShifts.so $(BUILD)/examples/buggy/libShifts.so

$(EXAMPLE_PLUGINS): $(BUILD)/examples/%: examples/plugin/Shifts.cpp examples/plugin/Makefile
	$(call announce,CXX)
	$(Q)$(MAKE) -sB -C $(BUILD)/examples -f $(CURDIR)/examples/plugin/Makefile LLVM_CONFIG=llvm-config-22 $*

unit-programs: $(EXAMPLE_PLUGINS)
bench-now: $(BUILD)/examples/libShifts.so
