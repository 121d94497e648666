# `make soak` runs, at full size and one at a time, the tests that import tests/soak/scale.py. SEED picks their random
# choices, SECONDS is the length of those that run by the clock, and TESTS narrows them as for `make test`.
.PHONY: soak soak-now

SECONDS := 600
SEED := $(shell date +%s)
SCALED_TESTS = $(patsubst tests/%,%,$(shell grep -lE '^(from|import) .*\<scale\>' tests/*/test_*.py))
SOAK_FIGURES := $(abspath $(BUILD))/soak-figures.txt

soak:
	+$(call after_installing,build web test,soak-now)

soak-now: all unit-programs
	@echo 'make soak SEED=$(SEED) SECONDS=$(SECONDS)' | tee $(SOAK_FIGURES)
	$(Q)IRMILL_BUILD=$(BUILD) IRMILL_SOAK_SEED=$(SEED) IRMILL_SOAK_SECONDS=$(SECONDS) IRMILL_SOAK_FIGURES=$(SOAK_FIGURES) \
		$(PYTHON) tests/run.py --jobs 1 --limit $$((1800 + 2 * $(SECONDS))) $(or $(TESTS),$(SCALED_TESTS)); \
		status=$$?; cat $(SOAK_FIGURES); exit $$status
