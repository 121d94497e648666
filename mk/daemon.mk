# The daemon. All of it but main() is an archive, which unit tests link too.
DAEMON_SOURCES := $(filter-out server/main.c server/worker/% server/jobs/programs/% server/triage/reductions/programs/%,\
	$(call sources_in,server))
DAEMON_LIBS := -lmicrohttpd -lsqlite3 -lzstd -larchive -lm -pthread

all: $(BUILD)/irmilld

$(BUILD)/obj/daemon.a: $(call objects_of,$(DAEMON_SOURCES))

$(BUILD)/irmilld: $(BUILD)/obj/server/main.o $(BUILD)/obj/daemon.a $(BUILD)/obj/shared.a
	$(call link,$(DAEMON_LIBS))

# The compiler does not list the files that EMBED_TEXT names.
$(BUILD)/obj/server/storage/migrations.o: $(wildcard schema/migrations/*.sql)
$(BUILD)/obj/server/http/status_routes.o: schema/openapi.json
