# `make` builds into build/. The other goals are in mk/, one file a topic.
BUILD ?= build

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean
MAKEFLAGS += --no-builtin-rules $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))

include mk/compile.mk
include $(filter-out mk/compile.mk,$(sort $(wildcard mk/*.mk)))

clean:
	rm -rf $(BUILD)
