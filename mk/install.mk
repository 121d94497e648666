# `make install` and `make uninstall` honour PREFIX and DESTDIR. `make deb` packages the tuned build.
# PROGRAMS=FOLDER installs or packages the programs of that folder instead, such as build/tuned.
.PHONY: install uninstall deb deb-now

PREFIX ?= /usr/local

install: all
	$(Q)deploy/install "$(DESTDIR)$(PREFIX)" "$(or $(PROGRAMS),$(BUILD))" "$(BUILD)/web"

uninstall:
	$(Q)deploy/uninstall "$(DESTDIR)$(PREFIX)"

deb:
	+$(call after_installing,build web deb $(if $(PROGRAMS),,tuned),deb-now)

deb-now: all $(if $(PROGRAMS),,tuned-now)
	$(Q)deploy/debian/package "$(BUILD)" "$(or $(PROGRAMS),$(TUNED))" "$(BUILD)/web"

# The tests' checkers are only unpacked, since installing Prometheus would start it.
$(BUILD)/checkers/promtool: PACKAGE := prometheus
$(BUILD)/checkers/kubectl: PACKAGE := kubernetes-client
$(BUILD)/checkers/%:
	$(call announce,FETCH)
	$(Q)tools/unpack-program $(PACKAGE) $@

test-now: $(BUILD)/checkers/promtool $(BUILD)/checkers/kubectl
