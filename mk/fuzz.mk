# A libFuzzer program for each tests/fuzz/*.c, under ASan and UBSan. tests/fuzz/test_fuzz.py runs them.
.PHONY: fuzzers

FUZZ := $(BUILD)/fuzz
FUZZ_CC ?= clang-22
FUZZ_FLAGS := -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -ffunction-sections
FUZZ_TARGETS := $(wildcard tests/fuzz/*.c)
FUZZED_SOURCES := $(SHARED_SOURCES) passes/pass.c $(addprefix client/,bitstream.c files.c local_link.c transport.c) \
	$(addprefix client/dropin/,flags.c invocation.c response_files.c) $(addprefix client/launcher/,driver.c flags.c plan.c source_name.c) \
	$(addprefix client/thinlto/,index.c job_list.c module.c) \
	$(addprefix server/common/,bounded_json.c config_file.c error.c reply_budget.c) $(addprefix server/,access/caller.c access/tokens.c \
		triage/pipeline_text.c http/json_body.c http/task_body.c jobs/job_report.c jobs/signature.c storage/traces.c)

$(FUZZ)/obj/%.o: %.c
	$(call announce,CC)
	$(Q)$(FUZZ_CC) $(C_RULES) $(FUZZ_FLAGS) $(GLIB_CFLAGS) $(call llvm_includes,22) -MMD -MP -c $< -o $@

# Tracing the comparisons of its inner loop would take most of a run.
$(FUZZ)/obj/support/nearest.o: FUZZ_FLAGS += -fno-sanitize-coverage=trace-cmp

$(FUZZ)/product.a: $(FUZZED_SOURCES:%.c=$(FUZZ)/obj/%.o)
	$(call announce,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# lld drops what a target does not reach before it looks for missing symbols, so a parser needs no daemon around it.
FUZZERS := $(FUZZ_TARGETS:tests/fuzz/%.c=$(FUZZ)/%)
$(FUZZERS): $(FUZZ)/%: $(FUZZ)/obj/tests/fuzz/%.o $(FUZZ)/product.a
	$(call announce,LINK)
	$(Q)$(FUZZ_CC) $(FUZZ_FLAGS) -fuse-ld=lld -Wl,--gc-sections $^ -lzstd $(SHARED_LIBS) -o $@

fuzzers: $(FUZZERS)

test-now soak-now: fuzzers

-include $(shell find $(FUZZ)/obj -name '*.d' 2>/dev/null)
