# The command-line client. All but main.c is in an archive, which the unit tests link too.
CLIENT_LIBS := -lzstd

# libcurl is loaded only for a server that needs it, by the name that linking to it would record.
LIBCURL_SONAME = $(shell objdump -p "$$($(CC) -print-file-name=libcurl.so)" | awk '$$1 == "SONAME" { print $$2 }')
$(BUILD)/obj/client/curl_link.o $(BUILD)/lint/client/curl_link.c.ok: \
	private C_RULES += -DLIBCURL_SONAME='"$(LIBCURL_SONAME)"'

$(BUILD)/obj/client.a: $(call objects_of,$(filter-out client/main.c,$(call sources_in,client)))

$(BUILD)/irmill: $(BUILD)/obj/client/main.o $(BUILD)/obj/client.a $(BUILD)/obj/shared.a
	$(call link,$(CLIENT_LIBS))

# ccache and lld each take a program of one word.
CLIENT_NAMES := $(BUILD)/irmill-cc $(BUILD)/irmill-dtlto
$(CLIENT_NAMES): | $(BUILD)/irmill
	$(Q)ln -sf irmill $@

.PHONY: client
client: $(BUILD)/irmill $(CLIENT_NAMES)
all: client
