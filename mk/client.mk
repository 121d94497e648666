# The command-line client. All but main.c is in an archive, which the unit tests link too.
CLIENT_LIBS := -lcurl -lzstd

$(BUILD)/obj/client.a: $(call objects_of,$(filter-out client/main.c,$(call sources_in,client)))

$(BUILD)/irmill: $(BUILD)/obj/client/main.o $(BUILD)/obj/client.a $(BUILD)/obj/shared.a
	$(call link,$(CLIENT_LIBS))

all: $(BUILD)/irmill
