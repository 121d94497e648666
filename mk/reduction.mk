# The two programs around llvm-reduce. They live beside the workers.
REDUCTION_PROGRAMS := irmill-reduce-sandbox irmill-reduce-test

all: $(REDUCTION_PROGRAMS:%=$(BUILD)/%)

$(BUILD)/irmill-reduce-sandbox: $(call objects_of,$(addprefix server/reductions/programs/,sandbox.c confine.c)) $(BUILD)/obj/shared.a
	$(call link,-lseccomp)

# From the sources, because a sanitizer can neither be linked statically nor run confined.
$(BUILD)/irmill-reduce-test: server/reductions/programs/test.c support/io.c support/io.h server/reductions/channel.h
	$(call announce,LINK)
	$(Q)$(CC) $(C_RULES) $(HARDENING) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -static $(filter %.c,$^) -o $@
