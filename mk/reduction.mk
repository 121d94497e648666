# The two programs around llvm-reduce, which live beside the workers. They are built straight from their sources and
# never instrumented, since a sanitizer cannot run confined.
REDUCTION_PROGRAMS := irmill-reduce-sandbox irmill-reduce-test

all: $(REDUCTION_PROGRAMS:%=$(BUILD)/%)

$(BUILD)/irmill-reduce-sandbox: $(addprefix server/triage/reductions/programs/,sandbox.c confine.c confine.h) \
	support/privileges.c support/privileges.h
$(BUILD)/irmill-reduce-sandbox: LINKING := -lseccomp -lglib-2.0 -Wl,-z,relro,-z,now

$(BUILD)/irmill-reduce-test: server/triage/reductions/programs/test.c
$(BUILD)/irmill-reduce-test: LINKING := -static

$(REDUCTION_PROGRAMS:%=$(BUILD)/%): support/io.c support/io.h server/triage/reductions/channel.h \
	$(addprefix server/triage/reductions/programs/,complaint.c complaint.h)
	$(call announce,LINK)
	$(Q)$(CC) $(C_RULES) $(HARDENING) $(GLIB_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(filter %.c,$^) $(LINKING) -o $@
