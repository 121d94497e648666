# `make bench` runs every benchmark; ROWS="miss hit" picks some, and BENCH_BUILD=build/tuned measures that build.
.PHONY: bench bench-now

BENCH_BUILD ?= $(BUILD)
# Python that can import tests/bench.
BENCH_PYTHON = PYTHONPATH=tests $(PYTHON) -B

$(BUILD)/corpus/%/index.tsv: tools/corpus/% tools/corpus/common.sh tools/corpus/images-as-buffers.h
	$(call announce,IR)
	$(Q)$< $(@D)

# Only unpacked, since installing nginx would start it on port 80.
$(BUILD)/peers/nginx:
	$(call announce,FETCH)
	$(Q)tools/unpack-program nginx $@

bench:
	+$(call after_installing,build bench,bench-now)

bench-now: all $(BUILD)/corpus/measured/index.tsv $(BUILD)/peers/nginx
	$(Q)$(BENCH_PYTHON) -m bench --build $(BENCH_BUILD) --corpus $(BUILD)/corpus/measured --plugin $(BUILD)/examples/libShifts.so \
		--nginx $(BUILD)/peers/nginx --json $(BENCH_BUILD)/bench.json --plot $(BENCH_BUILD)/bench.svg $(ROWS)
