# Builds the plugin for the LLVM of LLVM_CONFIG, into the working folder.
LLVM_CONFIG ?= llvm-config-22
SOURCE := $(dir $(lastword $(MAKEFILE_LIST)))Shifts.cpp

libShifts.so buggy/libShifts.so: $(SOURCE)
	mkdir -p $(@D)
	$(CXX) $$($(LLVM_CONFIG) --cxxflags) -O1 -fPIC -shared $(BUG) $< -o $@

buggy/libShifts.so: BUG := -DSHIFTS_WITH_BUG
