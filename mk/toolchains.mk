# Which LLVMs get a worker: those of the usual three that are installed, and each that `make toolchain LLVM=NN` has added.
.PHONY: toolchain test-toolchains test-toolchains-now stock-tools

LLVM_VERSIONS := 22 21 20 19 18 17 16 15 14
USUAL_VERSIONS := 22 19 14
# It has a folder NN for each added LLVM, or a link to Debian's. It outlives `make clean`.
TOOLCHAINS ?= $(or $(XDG_DATA_HOME),$(HOME)/.local/share)/irmill/toolchains

ADDED_VERSIONS := $(foreach version,$(LLVM_VERSIONS),\
	$(if $(filter %/llvm-config,$(wildcard $(TOOLCHAINS)/$(version)/bin/llvm-config)),$(version)))
llvm_home = $(if $(filter $(1),$(ADDED_VERSIONS)),$(TOOLCHAINS)/$(1),/usr/lib/llvm-$(1))
$(foreach version,$(LLVM_VERSIONS),$(eval LLVM_CONFIG_$(version) ?= $(call llvm_home,$(version))/bin/llvm-config))

INSTALLED_VERSIONS := $(foreach version,$(LLVM_VERSIONS), \
	$(if $(wildcard $(dir $(LLVM_CONFIG_$(version)))../include/llvm-c/Core.h),$(version)))
USUAL_WORKERS := $(or $(filter $(USUAL_VERSIONS),$(INSTALLED_VERSIONS)),$(firstword $(INSTALLED_VERSIONS)))

# These goals take no longer for the LLVMs that were added.
ifneq ($(filter demo-now test-now soak-now lint-now bench-now,$(MAKECMDGOALS)),)
WORKERS ?= $(USUAL_WORKERS)
endif
WORKERS ?= $(filter $(USUAL_WORKERS) $(ADDED_VERSIONS),$(INSTALLED_VERSIONS))

toolchain:
	$(Q)tools/toolchain '$(LLVM)' '$(TOOLCHAINS)'
	+$(Q)$(MAKE) --no-print-directory WORKERS=$(LLVM) all

# Only Debian puts an LLVM's programs on PATH with their version. The daemon looks for llvm-reduce-NAME beside its workers,
# and the tests look for the rest in $(BUILD)/stock.
STOCK_TOOLS := opt llc lli ld.lld llvm-as llvm-config llvm-dis llvm-link llvm-lto llvm-profdata
tools_of = $(realpath $(shell $(LLVM_CONFIG_$(1)) --bindir 2>/dev/null))

define stock_tool_rules
all: $(BUILD)/llvm-reduce-$(1)
stock-tools: $(STOCK_TOOLS:%=$(BUILD)/stock/%-$(1))

$(BUILD)/llvm-reduce-$(1): always
	$$(Q)mkdir -p $$(@D) && ln -sfn $(2)/llvm-reduce $$@

$(BUILD)/stock/%-$(1): always
	$$(Q)mkdir -p $$(@D) && ln -sfn $(2)/$$* $$@
endef

$(foreach name,$(WORKERS),$(foreach folder,$(filter-out /usr/lib/llvm-%,$(call tools_of,$(name))), \
	$(if $(wildcard $(folder)/llvm-reduce),$(eval $(call stock_tool_rules,$(name),$(folder))))))

unit-programs: stock-tools

# The tests whose answers depend on the LLVM, with every worker.
TOOLCHAIN_TESTS := worker/ passes/ dropin/ reduction/test_reduction crashes/test_files

test-toolchains:
	+$(call after_installing,build web test,test-toolchains-now)

test-toolchains-now: all unit-programs
	$(Q)IRMILL_BUILD=$(BUILD) IRMILL_TEST_LLVM='$(WORKERS)' $(PYTHON) tests/run.py --limit 1800 $(or $(TESTS),$(TOOLCHAIN_TESTS))
