# Debian packages, and the goals for newcomers. tools/packages.txt has the lists.
.PHONY: demo demo-now run run-now

# `+$(call after_installing,PURPOSES,GOAL)` as a recipe. A second make builds the goal, since flags such as
# llvm-config's are known only after the install.
after_installing = $(Q)tools/packages install $(1) && $(MAKE) --no-print-directory $(2)

# Plain `make` installs nothing. Any LLVM will do for it, and worker.mk says if there is none.
CHECK_PACKAGES ?= yes
ifeq ($(CHECK_PACKAGES)$(filter-out all,$(MAKECMDGOALS)),yes)
MISSING_PACKAGES := $(filter-out llvm-% lld-% liblld-% libclang-%,$(shell tools/packages missing build))
ifneq ($(MISSING_PACKAGES),)
$(info The build needs Debian packages that are not installed: $(MISSING_PACKAGES))
$(info `tools/packages install build` or `make demo` installs them. `make CHECK_PACKAGES=no` tries without.)
$(error packages are missing)
endif
endif

demo:
	+$(call after_installing,build web,demo-now)

demo-now: all
	$(Q)tools/demo $(BUILD)

# `make run ARGS="--workers 2"` passes flags to the daemon.
run:
	+$(call after_installing,build web,run-now)

run-now: all
	$(BUILD)/irmilld $(ARGS)
