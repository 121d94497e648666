# `make lint` checks every source; `make format` rewrites the C ones. A stamp under $(BUILD)/lint marks each file
# that clang-tidy has passed, so `make build/lint/client/main.c.ok` checks just one.
.PHONY: lint lint-now lint-includes lint-versions lint-format lint-tidy lint-shell lint-python tidy-worker format

project_files = $(sort $(patsubst ./%,%,$(shell find . \( -name .git -o -name node_modules -o -name .mypy_cache \
	-o -path ./build -o -path ./$(BUILD) -o -path ./shared -o -path ./tests/inputs \) -prune -o -type f $(1) -print)))
scripts_for = $(call project_files,-perm -u+x -exec awk 'NR == 1 { exit !/^\x23!.*$(1)/ }' {} \;)

FORMATTED_FILES = $(call project_files,\( -name '*.[ch]' -o -name '*.[ch]pp' \))
SHELL_FILES = $(sort $(call project_files,-name '*.sh') $(call scripts_for,sh$$))
PYTHON_FILES = $(sort $(call project_files,-name '*.py') $(call scripts_for,python))
TYPED_PYTHON_FILES = $(foreach file,$(PYTHON_FILES),$(if $(filter test_%.py harness.py crash_tools.py,$(notdir $(file))),,$(file)))

# What includes LLVM's headers needs its flags, and is left to tidy-worker.
TIDY_SOURCES := $(filter-out server/worker/%,$(call sources_in,support schema server client tests/unit) $(filter-out %/pass_parameters.c,$(wildcard tests/fuzz/*.c)))

lint:
	+$(call after_installing,build web lint,lint-now)

lint-now: lint-includes lint-versions lint-format lint-shell lint-python lint-tidy tidy-worker

lint-includes:
	$(Q)tools/check-includes $(filter-out examples/% tests/% tools/%,$(FORMATTED_FILES))

lint-versions:
	$(Q)if grep -HnE '^\s*#.*LLVM_VERSION_M|[<>=]\s*LLVM_VERSION_M|LLVM_VERSION_M[A-Z]+\s*[<>=!]' \
		$(filter-out passes/llvm_features.h examples/% tests/%,$(FORMATTED_FILES)); then \
		echo 'Give each of these differences a name in passes/llvm_features.h.' >&2; false; fi

lint-format:
	$(Q)clang-format --dry-run --Werror $(FORMATTED_FILES)

lint-shell:
	$(Q)shellcheck $(SHELL_FILES)

lint-python:
	$(Q)flake8 --max-line-length 120 $(PYTHON_FILES)
	$(Q)mypy --strict --scripts-are-modules --follow-imports silent --no-error-summary \
		--cache-dir $(BUILD)/lint/mypy $(TYPED_PYTHON_FILES)

lint-tidy: $(TIDY_SOURCES:%=$(BUILD)/lint/%.ok)

# The object stands for the source and every header that it includes.
$(BUILD)/lint/%.c.ok: $(BUILD)/obj/%.o .clang-tidy
	$(call announce,TIDY)
	$(Q)clang-tidy --quiet $*.c -- $(C_RULES) $(GLIB_CFLAGS) $(CPPFLAGS) -fno-caret-diagnostics && touch $@

.SECONDARY: $(call objects_of,$(TIDY_SOURCES))

format:
	$(Q)clang-format -i $(FORMATTED_FILES)
