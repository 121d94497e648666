#include "server/storage/crash_store.h"

#include "server/common/log.h"
#include "server/storage/crash_rows.h"
#include "support/compression.h"

/* One record may take this part of --crash-size, so that no single input can push out all others. */
enum { LARGEST_SHARE = 4 };

struct CrashStore {
    Database *database;
    const Settings *settings;
};

void crash_record_free(CrashRecord *record) {
    if (!record)
        return;
    json_decref(record->summary);
    request_free(record->request);
    blob_unref(record->module);
    g_free(record);
}

json_t *crash_record_crash(const CrashRecord *record) {
    return json_object_get(json_object_get(record->summary, "result"), "crash");
}

static CrashLimits limits_now(const Settings *settings) {
    return (CrashLimits){.records = settings->crash_records,
                         .bytes = settings->crash_size,
                         .expired_before = g_get_real_time() - settings->crash_days * G_TIME_SPAN_DAY};
}

/* What is past the limits goes, also when no new record has come to push it out. */
static void trim(CrashStore *store) {
    CrashLimits limits = limits_now(store->settings);
    g_autoptr(GError) error = NULL;
    if (!database_write(store->database, crash_rows_trim, &limits, &error))
        log_line("cannot drop old crash records: %s", error->message);
}

CrashStore *crash_store_open(Database *database, const Settings *settings) {
    CrashStore *store = g_new(CrashStore, 1);
    *store = (CrashStore){database, settings};
    /* A damaged total would drop every record. */
    if (database_write(database, crash_rows_recount, NULL, NULL))
        trim(store);
    return store;
}

void crash_store_close(CrashStore *store) {
    g_free(store);
}

static Blob *pack_summary(const NewCrashRow *row, const Entry *entry, const Request *request, Blob *module) {
    json_t *fields = request_to_json(request);
    json_set_text(fields, "llvm", entry->llvm);
    json_t *result =
        json_pack("{ss ss so so}", "status", status_names[entry->result->status], "key", entry->id.key.hex,
                  "llvm", json_text(entry->llvm), "llvm_version", json_text(entry->llvm_version));
    json_object_update_missing(result, entry->result->details);
    g_autoptr(json_t) summary = json_pack(
        "{ss so sb s{sI ss} so so}", "id", json_get_text(row->crash, "id"), "time",
        crash_time_to_json(row->created_at), "reduced", row->reduced, "input", "size",
        (json_int_t)blob_size(module), "sha256", row->input_sha256->hex, "request", fields, "result", result);
    g_autofree char *text = json_to_text(summary);
    return compression_pack(text, strlen(text));
}

bool crash_store_add(CrashStore *store, Entry *entry, const Request *request, Blob *module,
                     CrashOrigin origin) {
    json_t *crash = json_object_get(entry->result->details, "crash");
    const char *id = json_get_text(crash, "id");
    NewCrashRow row = {.space = entry->id.space,
                       .crash = crash,
                       .reduced = origin == CRASH_REDUCED,
                       .created_at = g_get_real_time(),
                       .input_sha256 = blob_digest(module),
                       .limits = limits_now(store->settings)};
    json_object_set_new(crash, "url", json_sprintf("/nodes/%s/v1/crashes/%s", store->settings->node, id));
    bool wanted = row.limits.records > 0;
    g_autoptr(Blob) summary = wanted ? pack_summary(&row, entry, request, module) : NULL;
    g_autoptr(Blob) packed = wanted ? compression_pack(blob_bytes(module), blob_size(module)) : NULL;
    if (summary && packed &&
        blob_size(summary) + blob_size(packed) <=
            (size_t)MIN(row.limits.bytes / LARGEST_SHARE, LARGEST_ROW_BLOBS)) {
        row.summary = summary;
        row.module = packed;
    }
    g_autoptr(GError) error = NULL;
    if (database_write_durably(store->database, crash_rows_insert, &row, &error) && row.summary)
        return true;
    if (wanted)
        log_line("cannot record the crash %s: %s", id,
                 error ? error->message : "it is too large for --crash-size");
    json_object_del(crash, "url");
    return false;
}

static Problem *storage_failed(const GError *error) {
    return problem_new(503, "storage_failed", "cannot use the crash records: %s", error->message);
}

static Problem *not_recorded(const char *id) {
    return problem_with_hint(
        problem_new(404, "unknown_crash", "no crash is recorded under the id '%s'", id),
        g_strdup("records are dropped in time; `irmill crashes` gives the latest id of each signature"));
}

/* NULL if it is damaged. */
static CrashRecord *unpack(const CrashRow *row) {
    g_autoptr(Blob) text = g_str_equal(blob_digest(row->summary)->hex, row->checksum.hex)
                               ? compression_unpack(row->summary, NULL)
                               : NULL;
    g_autoptr(CrashRecord) record = g_new0(CrashRecord, 1);
    record->summary = text ? json_loadb(blob_bytes(text), blob_size(text), JSON_ALLOW_NUL, NULL) : NULL;
    /* A damaged index can lead to another record's sound bytes. */
    if (g_strcmp0(json_get_text(record->summary, "id"), row->id) != 0)
        return NULL;
    record->request = request_new();
    g_autoptr(Problem) fault =
        request_set_from_json(record->request, json_object_get(record->summary, "request"));
    if (fault)
        return NULL;
    record->request->fresh_worker = false;
    if (!row->wants_module)
        return g_steal_pointer(&record);
    record->module = compression_unpack(row->module, NULL);
    const char *digest = json_get_text(json_object_get(record->summary, "input"), "sha256");
    bool is_sound = record->module && g_strcmp0(blob_digest(record->module)->hex, digest) == 0;
    return is_sound ? g_steal_pointer(&record) : NULL;
}

static Problem *load(CrashStore *store, CrashRow row, CrashRecord **record) {
    g_autoptr(GError) error = NULL;
    bool was_read = database_read(store->database, crash_rows_get, &row, &error);
    *record = was_read && row.found ? unpack(&row) : NULL;
    blob_unref(row.summary);
    blob_unref(row.module);
    if (*record)
        return NULL;
    if (!was_read)
        return storage_failed(error);
    return row.found ? problem_new(404, "unknown_crash", "the record of the crash '%s' is damaged", row.id)
                     : not_recorded(row.id);
}

Problem *crash_store_load(CrashStore *store, const char *space, const char *id, CrashRecord **record) {
    return load(store, (CrashRow){.space = space, .id = id, .wants_module = true}, record);
}

Problem *crash_store_load_summary(CrashStore *store, const char *space, const char *id, json_t **summary) {
    g_autoptr(CrashRecord) record = NULL;
    Problem *problem = load(store, (CrashRow){.space = space, .id = id}, &record);
    *summary = record ? json_incref(record->summary) : NULL;
    return problem;
}

Problem *crash_store_delete(CrashStore *store, const char *space, const char *id) {
    CrashRow row = {.space = space, .id = id};
    g_autoptr(GError) error = NULL;
    if (!database_write_durably(store->database, crash_rows_delete, &row, &error))
        return storage_failed(error);
    return row.found ? NULL : not_recorded(id);
}

Problem *crash_store_list(CrashStore *store, const char *space, const char *after, int64_t limit,
                          json_t *groups) {
    trim(store);
    CrashPage page = {space, after, limit, groups};
    g_autoptr(GError) error = NULL;
    return database_read(store->database, crash_rows_list, &page, &error) ? NULL : storage_failed(error);
}
