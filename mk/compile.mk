# Flags and rules that every C program shares. SANITIZE=address,undefined instruments all but the workers.
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wvla
C_RULES := -std=c17 -D_GNU_SOURCE -I. $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
HARDENING := -fstack-protector-strong -D_FORTIFY_SOURCE=2
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)

# Expanded late, so that a goal can install the packages first.
GLIB_CFLAGS = $(eval GLIB_CFLAGS := $$(patsubst -I%,-isystem %,$$(shell pkg-config --cflags glib-2.0)))$(GLIB_CFLAGS)
SHARED_LIBS := -ljansson -lglib-2.0 -lnettle

sources_in = $(sort $(shell find $(1) -name '*.c' -not -path '*/node_modules/*' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
SHARED_SOURCES := $(call sources_in,support schema)

Q := $(if $(V),,@)
announce = @mkdir -p $(@D) && printf '  %-5s %s\n' $(1) $@

$(BUILD)/obj/%.o: %.c
	$(call announce,CC)
	$(Q)$(CC) $(C_RULES) $(if $(SANITIZE),$(SANITIZERS),$(HARDENING)) $(GLIB_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

# $(call link,LIBRARIES) links the objects and archives among a rule's prerequisites.
define link
$(call announce,LINK)
$(Q)$(CC) $(SANITIZERS) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed,-z,relro,-z,now $(filter %.o %.a,$^) $(1) $(SHARED_LIBS) -o $@
endef

$(BUILD)/obj/%.a:
	$(call announce,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/obj/shared.a: $(call objects_of,$(SHARED_SOURCES))

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
