# A worker for each LLVM, linked statically so that its symbol table names every stack frame.
# `make WORKERS=22` builds just that one. `make WORKERS=22-asserts LLVM_CONFIG_22-asserts=PATH` builds your own.

WORKER_C_SOURCES := $(filter-out server/worker/clang/%,$(call sources_in,server/worker passes))
WORKER_CXX_SOURCES := $(filter-out server/worker/clang/%,$(sort $(wildcard server/worker/*/*.cpp)))
CXXFLAGS ?= -O2
CXX_RULES := -std=c++17 -fno-exceptions -fno-rtti -D_GNU_SOURCE -I. $(WARNINGS)

# Not position-independent, so that a fork has no relocated pages to copy. The relocations are kept for BOLT.
# No identical-code folding: it would merge the names that crash signatures are made of.
WORKER_LDFLAGS := -no-pie -static-libstdc++ -static-libgcc -Wl,--as-needed,--gc-sections,--emit-relocs \
	-Wl,--build-id=sha1,-z,relro,-z,now,-z,max-page-size=0x200000,--strip-debug

llvm_config = $(shell $(LLVM_CONFIG_$(1)) $(2))
# A build tree has its generated headers in a second folder.
llvm_includes = $(patsubst -I%,-isystem %,$(filter -I%,$(call llvm_config,$(1),--cppflags))) \
	$(if $(filter ON,$(call llvm_config,$(1),--assertion-mode)),,-DNDEBUG)

# Debian names Polly's archives without shipping them, and z3 is never called.
llvm_libs = -L$(call llvm_config,$(1),--libdir) $(filter-out -lPolly% -lLLVMExtensions %libz3.so, \
	$(call llvm_config,$(1),--link-static --libs --system-libs))

# hsaco is offered where that LLVM's lld is installed as a library; ext/lld.cpp says why two functions are wrapped.
has_lld = $(and $(wildcard $(call llvm_config,$(1),--libdir)/liblldELF.a),$(wildcard $(call llvm_config,$(1),--includedir)/lld/Common/Driver.h))
LLD_WRAPPED := _ZN4llvm16FileOutputBuffer6createENS_9StringRefEmj _ZN4llvm12MemoryBuffer7getFileERKNS_5TwineEbbb \
	_ZN4llvm12MemoryBuffer7getFileERKNS_5TwineEbbbSt8optionalINS_5AlignEE
LLD_LIBS := -llldELF -llldCommon $(LLD_WRAPPED:%=-Wl,--wrap=%)
# Its LTO names Polly, which the static libraries lack, and never runs.
WITHOUT_POLLY := -Wl,--defsym=_Z18getPollyPluginInfov=0

# lld links in seconds where GNU ld takes a minute; any version of it will do.
FAST_LINKER = $(lastword $(sort $(wildcard /usr/lib/llvm-*/bin/ld.lld)))
USE_FAST_LINKER = $(if $(FAST_LINKER),-B$(dir $(FAST_LINKER)) -fuse-ld=lld)

ifeq ($(strip $(WORKERS)),)
.PHONY: no-llvm
all: no-llvm
no-llvm:
	@echo 'The build needs an LLVM from 14 to 22. `make toolchain LLVM=22` installs one.' >&2; false
endif

# LLVM's headers are most of the work for a compiler and for clang-tidy, so the C++ files are read as one.
# clang's analyzer looks into included sources only under this name.
EXT_AS_ONE := $(BUILD)/obj/UnifiedSource.cpp
cxx_flags = $(CXX_RULES) $(call llvm_includes,$(1)) $(if $(call has_lld,$(1)),-DIRMILL_HAS_LLD)

$(EXT_AS_ONE): $(sort $(dir $(WORKER_CXX_SOURCES)))
	$(call announce,GEN)
	$(Q)printf '#include "%s" // NOLINT(bugprone-suspicious-include)\n' $(WORKER_CXX_SOURCES) >$@

# Packages keep their files' old times, so an install or an upgrade shows only in this list of what a worker is made of.
ingredients = $(LLVM_CONFIG_$(1)) $(call has_lld,$(1)) \
	$(wildcard $(addprefix $(call llvm_config,$(1),--libdir)/,libLLVMCore.a liblldELF.a))

worker_objects = $(addprefix $(BUILD)/obj/worker-$(1)/,ext.o $(WORKER_C_SOURCES:.c=.o) $(SHARED_SOURCES:.c=.o))

.PHONY: always
define worker_rules
all: $(BUILD)/irmill-worker-$(1)

$(BUILD)/obj/worker-$(1)/ingredients: always
	$$(Q)mkdir -p $$(@D) && stat -L -c '%n %s %Y' $$(call ingredients,$(1)) >$$@.new
	$$(Q)cmp -s $$@.new $$@ && rm $$@.new || mv $$@.new $$@

$(BUILD)/obj/worker-$(1)/%.o: %.c $(BUILD)/obj/worker-$(1)/ingredients
	$$(call announce,CC)
	$$(Q)$$(CC) $$(C_RULES) $$(HARDENING) $$(GLIB_CFLAGS) $$(call llvm_includes,$(1)) $$(CPPFLAGS) $$(CFLAGS) -MMD -MP -c $$< -o $$@

$(BUILD)/obj/worker-$(1)/ext.o: $(EXT_AS_ONE) $(BUILD)/obj/worker-$(1)/ingredients
	$$(call announce,CXX)
	$$(Q)$$(CXX) $$(call cxx_flags,$(1)) $$(CPPFLAGS) $$(CXXFLAGS) -MMD -MP -c $$< -o $$@

$(BUILD)/irmill-worker-$(1): $(call worker_objects,$(1))
	$$(call announce,LINK)
	$$(Q)$$(CXX) $$(USE_FAST_LINKER) $$(WORKER_LDFLAGS) $$(LDFLAGS) $$^ \
		$(if $(call has_lld,$(1)),$$(LLD_LIBS) $$(WITHOUT_POLLY)) $$(call llvm_libs,$(1)) \
		-lseccomp -lzstd -lm $$(SHARED_LIBS) -o $$@
endef

$(foreach name,$(WORKERS),$(eval $(call worker_rules,$(name))))

# clang-tidy reads the worker with the headers of the first LLVM; the compiler checks it against the others.
TIDY_LLVM := $(firstword $(WORKERS))
tidy-worker: $(patsubst %,$(BUILD)/lint/worker/%.ok,ext server/worker/clang/clang.c $(WORKER_C_SOURCES))

$(BUILD)/lint/worker/%.c.ok: $(BUILD)/obj/worker-$(TIDY_LLVM)/%.o .clang-tidy
	$(call announce,TIDY)
	$(Q)clang-tidy --quiet $*.c -- $(C_RULES) $(GLIB_CFLAGS) $(call llvm_includes,$(TIDY_LLVM)) -fno-caret-diagnostics && touch $@

$(BUILD)/lint/worker/ext.ok: $(BUILD)/obj/worker-$(TIDY_LLVM)/ext.o .clang-tidy
	$(call announce,TIDY)
	$(Q)clang-tidy --quiet --config-file .clang-tidy $(EXT_AS_ONE) -- $(call cxx_flags,$(TIDY_LLVM)) -fno-caret-diagnostics && touch $@
