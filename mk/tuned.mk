# `make tuned` puts the same programs in $(BUILD)/tuned, with LLVM 22's worker laid out by BOLT from a profile.
# PROFILE=FILE skips the slow steps by using an earlier profile, which holds for every function that has not changed.
.PHONY: tuned tuned-now

TUNED := $(BUILD)/tuned
TUNING := $(BUILD)/tune
TUNED_WORKER := irmill-worker-22
UNTUNED_PROGRAMS = irmilld irmill $(CONFINED_PROGRAMS) $(filter-out $(TUNED_WORKER),$(WORKERS:%=irmill-worker-%)) \
	$(PLUGIN_WORKERS:%=irmill-plugins-%) $(CLANG_WORKERS:%=irmill-clang-%)

# By its real path, beside which it finds its run-time libraries.
BOLT ?= /usr/lib/llvm-22/bin/llvm-bolt
# No identical-code folding and no inlining: crash signatures are made of the names on the stack.
BOLT_LAYOUT := -reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold -hugify

# $(call bolt,FLAGS,LOG) rewrites a rule's first prerequisite.
define bolt
$(call announce,BOLT)
$(Q)$(BOLT) $< -o $@ $(1) >$(TUNING)/$(2) 2>&1 || { tail $(TUNING)/$(2) >&2; false; }
endef

$(TUNING):
	$(Q)mkdir -p $@

# Jobs share their counters with the warm process, which writes them all when the daemon stops.
$(TUNING)/$(TUNED_WORKER): $(BUILD)/$(TUNED_WORKER)
	$(call bolt,-instrument -instrumentation-file=$(abspath $(TUNING))/profile.raw,instrument.log)

ifneq ($(origin PROFILE),command line)
PROFILE := $(TUNING)/profile.fdata
$(PROFILE): $(TUNING)/$(TUNED_WORKER) $(BUILD)/corpus/training/index.tsv tools/tune/train.py | $(BUILD)/irmilld
	$(call announce,TRAIN)
	$(Q)rm -f $(TUNING)/profile.raw && install $(BUILD)/irmilld $(TUNING)
	$(Q)$(BENCH_PYTHON) tools/tune/train.py $(TUNING) $(BUILD)/corpus/training
	$(Q)mv $(TUNING)/profile.raw $@
endif

$(TUNED)/$(TUNED_WORKER): $(BUILD)/$(TUNED_WORKER) $(PROFILE) | $(TUNING)
	$(call bolt,-data=$(PROFILE) $(BOLT_LAYOUT),layout.log)

tuned:
	+$(call after_installing,build web tuned,tuned-now)

tuned-now: all $(TUNED)/$(TUNED_WORKER)
	$(Q)install --compare $(UNTUNED_PROGRAMS:%=$(BUILD)/%) $(TUNED)
	$(Q)find $(BUILD) -maxdepth 1 -type l -exec cp -Pf -t $(TUNED) {} +
	$(Q)test ! -d $(BUILD)/web || cp -R $(BUILD)/web $(TUNED)
	$(Q)$(BENCH_PYTHON) tools/tune/compare_signatures.py $(BUILD) $(TUNED)
