# A third worker runs clang's back end, from the same two libraries as clang itself. Their interface changes with every
# release, so it is built only for those that the tests compare with clang.
CLANG_VERSIONS := 22 19
has_clang = $(and $(filter $(CLANG_VERSIONS),$(firstword $(subst ., ,$(call llvm_config,$(1),--version)))), \
	$(wildcard $(call llvm_config,$(1),--libdir)/libclang-cpp.so), \
	$(wildcard $(call llvm_config,$(1),--includedir)/clang/CodeGen/BackendUtil.h))
CLANG_WORKER_FLAGS := -lclang-cpp -Wl,--export-dynamic-symbol=llvmGetPassPluginInfo

define clang_worker_rules
all: $(BUILD)/irmill-clang-$(1)

$(BUILD)/obj/worker-$(1)/clang.o: server/worker/clang/back_end.cpp $(BUILD)/obj/worker-$(1)/ingredients
	$$(call announce,CXX)
	$$(Q)$$(CXX) $$(call cxx_flags,$(1)) $$(CPPFLAGS) $$(CXXFLAGS) -MMD -MP -c $$< -o $$@

$(BUILD)/irmill-clang-$(1): $(call worker_objects,$(1)) $(addprefix $(BUILD)/obj/worker-$(1)/,clang.o server/worker/clang/clang.o)
	$$(call link_shared_worker,$(1),$$(CLANG_WORKER_FLAGS))
endef

CLANG_WORKERS := $(foreach name,$(PLUGIN_WORKERS),$(if $(call has_clang,$(name)),$(name)))
$(foreach name,$(CLANG_WORKERS),$(eval $(call clang_worker_rules,$(name))))

tidy-worker: $(if $(filter $(TIDY_LLVM),$(CLANG_WORKERS)),$(BUILD)/lint/worker/clang.ok)

$(BUILD)/lint/worker/clang.ok: $(BUILD)/obj/worker-$(TIDY_LLVM)/clang.o .clang-tidy
	$(call announce,TIDY)
	$(Q)clang-tidy --quiet server/worker/clang/back_end.cpp -- $(call cxx_flags,$(TIDY_LLVM)) -fno-caret-diagnostics && touch $@
