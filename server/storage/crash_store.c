#include "server/storage/crash_store.h"

#include "server/common/log.h"
#include "server/storage/crash_rows.h"
#include "server/storage/kept_files.h"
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

/* NULL if there are none. */
static json_t *describe_files(const FileSet *files) {
    json_t *list = files->count ? json_array() : NULL;
    FOR_EACH_FILE (file, files)
        json_array_append_new(list,
                              json_pack("{ss sI ss}", "name", file->name, "size",
                                        (json_int_t)blob_size(file->bytes), "sha256", file->digest.hex));
    return list;
}

static Blob *pack_summary(const NewCrashRow *row, const Entry *entry, const Request *request, Blob *module) {
    json_t *fields = request_to_json(request);
    json_set_text(fields, "llvm", entry->llvm);
    json_t *result =
        json_pack("{ss ss so so}", "status", status_names[entry->result->status], "key", entry->id.key.hex,
                  "llvm", json_text(entry->llvm), "llvm_version", json_text(entry->llvm_version));
    json_object_update_missing(result, entry->result->details);
    g_autoptr(json_t) summary =
        json_pack("{ss so sb s{sI ss} so* so so}", "id", row->crash->id, "time",
                  crash_time_to_json(row->created_at), "reduced", row->reduced, "input", "size",
                  (json_int_t)blob_size(module), "sha256", row->input_sha256->hex, "files",
                  describe_files(&request->files), "request", fields, "result", result);
    g_autofree char *text = json_to_text(summary);
    return compression_pack(text, strlen(text));
}

static Entry *with_url(const Entry *entry, const char *node) {
    Crash crash = result_crash(entry->result);
    g_autofree char *url = g_strdup_printf("/nodes/%s/v1/crashes/%s", node, crash.id);
    crash.url = url;
    g_autoptr(Result) result = result_new(entry->result->status, entry->result->kind);
    result->output = entry->result->output ? blob_ref(entry->result->output) : NULL;
    result->artifacts = file_set_copy(&entry->result->artifacts);
    json_object_update(result->details, entry->result->details);
    result_set_crash(result, &crash);
    return entry_new(&entry->id, entry->llvm, entry->llvm_version, result);
}

Entry *crash_store_add(CrashStore *store, Entry *entry, const Request *request, Blob *module,
                       CrashOrigin origin) {
    g_autoptr(Entry) recorded = with_url(entry, store->settings->node);
    const Crash crash = result_crash(recorded->result);
    g_auto(FileSet) files = {0};
    NewCrashRow row = {.space = entry->id.space,
                       .crash = &crash,
                       .reduced = origin == CRASH_REDUCED,
                       .created_at = g_get_real_time(),
                       .input_sha256 = blob_digest(module),
                       .files = &files,
                       .limits = limits_now(store->settings)};
    bool wanted = row.limits.records > 0, has_files = wanted && kept_files_pack(&request->files, &files);
    g_autoptr(Blob) summary = has_files ? pack_summary(&row, recorded, request, module) : NULL;
    g_autoptr(Blob) packed = has_files ? compression_pack(blob_bytes(module), blob_size(module)) : NULL;
    if (summary && packed &&
        blob_size(summary) + blob_size(packed) + file_set_size(&files) <=
            (size_t)MIN(row.limits.bytes / LARGEST_SHARE, LARGEST_ROW_BLOBS)) {
        row.summary = summary;
        row.module = packed;
    }
    g_autoptr(GError) error = NULL;
    if (database_write_durably(store->database, crash_rows_insert, &row, &error) && row.summary)
        return g_steal_pointer(&recorded);
    if (wanted)
        log_line("cannot record the crash %s: %s", crash.id,
                 error ? error->message : "it is too large for --crash-size");
    return entry_ref(entry);
}

static Problem *storage_failed(const GError *error) {
    return problem_new(503, "storage_failed", "cannot use the crash records: %s", error->message);
}

static Problem *not_recorded(const char *id) {
    return problem_with_hint(
        problem_new(404, "unknown_crash", "no crash is recorded under the id '%s'", id),
        g_strdup("records are dropped in time; `irmill crashes` gives the latest id of each signature"));
}

static Problem *damaged(CrashStore *store, const char *id) {
    database_note_damage(store->database);
    return problem_new(404, "unknown_crash", "the record of the crash '%s' is damaged", id);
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
    record->crash = crash_of_record(record->summary);
    if (!row->wants_module)
        return g_steal_pointer(&record);
    record->module = compression_unpack(row->content, NULL);
    const char *digest = json_get_text(json_object_get(record->summary, "input"), "sha256");
    bool is_sound = record->module && g_strcmp0(blob_digest(record->module)->hex, digest) == 0;
    return is_sound ? g_steal_pointer(&record) : NULL;
}

static Problem *load(CrashStore *store, CrashRow row, CrashRecord **record) {
    g_autoptr(GError) error = NULL;
    bool was_read = database_read(store->database, crash_rows_get, &row, &error);
    *record = was_read && row.found ? unpack(&row) : NULL;
    blob_unref(row.summary);
    blob_unref(row.content);
    if (*record)
        return NULL;
    if (!was_read)
        return storage_failed(error);
    return row.found ? damaged(store, row.id) : not_recorded(row.id);
}

Problem *crash_store_load_content(CrashStore *store, const char *space, const char *id, const Digest *digest,
                                  Blob **bytes) {
    CrashRow row = {.space = space, .id = id, .file = digest};
    g_autoptr(GError) error = NULL;
    bool was_read = database_read(store->database, crash_rows_get_content, &row, &error);
    g_autoptr(Blob) packed = row.content;
    if (!was_read)
        return storage_failed(error);
    *bytes = kept_file_unpack(packed, digest);
    if (*bytes)
        return NULL;
    return row.found ? damaged(store, id) : not_recorded(id);
}

typedef struct {
    CrashStore *store;
    const char *space, *id;
} RecordName;

static Problem *read_file(const void *owner, const Digest *digest, Blob **bytes) {
    const RecordName *name = owner;
    return crash_store_load_content(name->store, name->space, name->id, digest, bytes);
}

Problem *crash_store_load(CrashStore *store, const char *space, const char *id, CrashRecord **record) {
    Problem *problem = load(store, (CrashRow){.space = space, .id = id, .wants_module = true}, record);
    if (*record)
        problem = kept_files_read(&(*record)->request->files, read_file, &(RecordName){store, space, id});
    if (problem)
        g_clear_pointer(record, crash_record_free);
    return problem;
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
                          bool with_miscompiles, json_t *groups) {
    trim(store);
    CrashPage page = {space, after, limit, with_miscompiles, groups};
    g_autoptr(GError) error = NULL;
    return database_read(store->database, crash_rows_list, &page, &error) ? NULL : storage_failed(error);
}
