# The programs around llvm-reduce and NVIDIA's tools, which live beside the workers. They are built straight from their
# sources and never instrumented, since a sanitizer cannot run confined.
SANDBOXES := irmill-reduce-sandbox irmill-tool-sandbox
CONFINED_PROGRAMS := $(SANDBOXES) irmill-reduce-test

all: $(CONFINED_PROGRAMS:%=$(BUILD)/%)

$(SANDBOXES:%=$(BUILD)/%): $(addprefix server/jobs/programs/,confine.c confine.h) support/privileges.c support/privileges.h
$(SANDBOXES:%=$(BUILD)/%): LINKING := -lseccomp -lglib-2.0 -Wl,-z,relro,-z,now

$(BUILD)/irmill-tool-sandbox: server/jobs/programs/tool_sandbox.c
$(BUILD)/irmill-reduce-sandbox: server/triage/reductions/programs/sandbox.c server/triage/reductions/channel.h

$(BUILD)/irmill-reduce-test: server/triage/reductions/programs/test.c server/triage/reductions/channel.h
$(BUILD)/irmill-reduce-test: LINKING := -static

$(CONFINED_PROGRAMS:%=$(BUILD)/%): support/io.c support/io.h server/jobs/confined_channel.h \
	$(addprefix server/jobs/programs/,complaint.c complaint.h)
	$(call announce,LINK)
	$(Q)$(CC) $(C_RULES) $(HARDENING) $(GLIB_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(filter %.c,$^) $(LINKING) -o $@
