# Plugins find LLVM's symbols in libLLVM.so, as they do in opt. So each worker has a twin that is linked to it.
has_shared_llvm = $(wildcard $(call llvm_config,$(1),--libdir)/libLLVM.so)

# Only the static C++ library has the demangler that needs no heap.
PLUGIN_WORKER_LIBS = -lLLVM -lstdc++ -lsupc++ -lseccomp -lz -lzstd -lm $(SHARED_LIBS)

# Debian's libraries are on the loader's path, and dpkg-shlibdeps finds their packages only there.
library_search = $(addprefix -Xlinker -rpath=,$(filter-out /usr/lib/llvm-%,$(1)))

# $(call link_shared_worker,LLVM,FLAGS) as a recipe.
define link_shared_worker
$(call announce,LINK)
$(Q)$(CXX) $(USE_FAST_LINKER) -Wl,--as-needed,--gc-sections,--build-id=sha1,-z,relro,-z,now,--strip-debug $(LDFLAGS) $^ \
	-L$(call llvm_config,$(1),--libdir) $(call library_search,$(call llvm_config,$(1),--libdir)) $(2) \
	$(if $(call has_lld,$(1)),$(LLD_LIBS)) $(PLUGIN_WORKER_LIBS) -o $@
endef

define plugin_worker_rules
all: $(BUILD)/irmill-plugins-$(1)

$(BUILD)/irmill-plugins-$(1): $(call worker_objects,$(1))
	$$(call link_shared_worker,$(1))

# A plugin for the tests, built as its author would: $(BUILD)/tests/plugins/NAME-LLVM.so.
$(BUILD)/tests/plugins/%-$(1).so: tests/inputs/plugins/%.cpp
	$$(call announce,CXX)
	$$(Q)$$(CXX) $(call llvm_config,$(1),--cxxflags) -w -fPIC -shared $$< -o $$@
endef

PLUGIN_WORKERS := $(foreach name,$(WORKERS),$(if $(call has_shared_llvm,$(name)),$(name)))
$(foreach name,$(PLUGIN_WORKERS),$(eval $(call plugin_worker_rules,$(name))))

.PHONY: test-plugins
test-plugins: $(PLUGIN_WORKERS:%=$(BUILD)/tests/plugins/passes-%.so) $(PLUGIN_WORKERS:%=$(BUILD)/tests/plugins/wrong-code-%.so)
unit-programs: test-plugins
