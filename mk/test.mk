# `make test` runs everything; `make test TESTS="cache client/"` the files with one of those words in their path.
.PHONY: test test-now unit-programs

# Debian's own Python, which sees the modules that apt installs.
PYTHON ?= /usr/bin/python3
UNIT_PROGRAMS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
UNIT_ARCHIVES := $(patsubst mk/%.mk,$(BUILD)/obj/%.a,$(wildcard mk/client.mk mk/daemon.mk)) $(BUILD)/obj/shared.a

$(UNIT_PROGRAMS): $(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_ARCHIVES)
	$(call link,$(CLIENT_LIBS) $(DAEMON_LIBS))

unit-programs: $(UNIT_PROGRAMS)

test:
	+$(call after_installing,build web test,test-now)

test-now: all unit-programs
	$(Q)IRMILL_BUILD=$(BUILD) $(PYTHON) tests/run.py $(TESTS)
