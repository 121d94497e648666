#include "client/crash_case.h"

#include "client/crash_case_bundle.h"
#include "schema/crash_bundle.h"
#include "support/text.h"

void crash_case_clear(CrashCase *crash_case) {
    json_decref(crash_case->record);
    request_free(crash_case->request);
    blob_unref(crash_case->module);
}

bool crash_case_is_miscompile(const CrashCase *crash_case) {
    return crash_of_record(crash_case->record).kind == FAILURE_MISCOMPILE;
}

char *crash_path(const char *id, const char *suffix) {
    g_autofree char *escaped = g_uri_escape_string(id, NULL, false);
    return g_strconcat("/v1/crashes/", escaped, suffix, NULL);
}

static bool holds(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool is_named_like_bundle(const char *name) {
    return g_str_has_suffix(name, ".tar.gz") || g_str_has_suffix(name, ".tgz") ||
           g_str_has_suffix(name, ".tar");
}

Problem *crash_case_find(const char *operand, GPtrArray *sources) {
    if (!g_file_test(operand, G_FILE_TEST_IS_DIR) || holds(operand, BUNDLE_RECORD)) {
        g_ptr_array_add(sources, g_strdup(operand));
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) listing = g_dir_open(operand, 0, &error);
    if (!listing)
        return problem_new(0, "unreadable", "%s", error->message);
    guint before = sources->len;
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(operand, name, NULL);
        if (*name != '.' && (is_named_like_bundle(name) || holds(path, BUNDLE_RECORD)))
            g_ptr_array_add(sources, g_steal_pointer(&path));
    }
    if (sources->len == before)
        return problem_new(0, "unreadable", "there are no bundles (*.tar.gz) in '%s'", operand);
    qsort(sources->pdata + before, sources->len - before, sizeof(char *), text_compare_items);
    return NULL;
}

static Problem *read_json(const Bundle *bundle, const char *name, json_t **json) {
    g_autoptr(Blob) text = NULL;
    Problem *problem = bundle_read(bundle, name, &text);
    if (problem)
        return problem;
    size_t skipped = text_mark_size(blob_bytes(text), blob_size(text));
    *json = json_loadb(blob_bytes(text) + skipped, blob_size(text) - skipped, JSON_ALLOW_NUL, NULL);
    return json_is_object(*json) ? NULL : bundle_damaged(bundle, name);
}

/* As with the module, a file counts as it lies there, so that one can try a change. */
static Problem *read_files(const Bundle *bundle, FileSet *files) {
    g_autoptr(json_t) places = NULL;
    Problem *problem = files->count ? read_json(bundle, BUNDLE_FILE_LIST, &places) : NULL;
    for (size_t i = 0; i < files->count && !problem; i++) {
        NamedFile *file = &files->items[i];
        /* Anyone can write a bundle, and what it names is uploaded. */
        g_autofree char *place = file_name_normal(json_text_or_empty(places, file->name));
        problem = g_str_has_prefix(place, BUNDLE_FILES "/") ? bundle_read(bundle, place, &file->bytes)
                                                            : bundle_damaged(bundle, BUNDLE_FILE_LIST);
        if (!problem)
            file->digest = *blob_digest(file->bytes);
    }
    return problem;
}

static Problem *read_request(CrashCase *crash_case) {
    return request_set_from_json(crash_case->request, json_object_get(crash_case->record, "request"));
}

static Problem *load_bundle(const char *path, CrashCase *crash_case) {
    g_auto(Bundle) bundle = {0};
    Problem *problem = bundle_open(path, &bundle);
    problem = problem ? problem : read_json(&bundle, BUNDLE_RECORD, &crash_case->record);
    if (problem)
        return problem;
    if (!crash_of_record(crash_case->record).signature)
        return bundle_damaged(&bundle, BUNDLE_RECORD);
    const char *input = bundle_holds(&bundle, "input.bc")    ? "input.bc"
                        : bundle_holds(&bundle, "input.mir") ? "input.mir"
                                                             : "input.ll";
    problem = bundle_read(&bundle, input, &crash_case->module);
    problem = problem ? problem : read_request(crash_case);
    return problem ? problem : read_files(&bundle, &crash_case->request->files);
}

static Problem *download_checked(Connection *connection, const char *path, const char *name,
                                 const char *sha256, Blob **bytes) {
    Problem *problem = connection_download(connection, path, bytes);
    if (problem || g_str_equal(blob_digest(*bytes)->hex, sha256))
        return problem;
    return problem_new(0, "no_answer", "'%s' was damaged on its way: it does not match its digest", name);
}

static Problem *download_file(Connection *connection, const char *id, NamedFile *file) {
    g_autofree char *suffix = g_strconcat("/files/", file->digest.hex, NULL), *path = crash_path(id, suffix);
    return download_checked(connection, path, file->name, file->digest.hex, &file->bytes);
}

Problem *crash_download_input(Connection *connection, const char *id, CrashCase *crash_case) {
    g_autofree char *record = crash_path(id, ""), *input = crash_path(id, "/input");
    Problem *problem = connection_get(connection, record, &crash_case->record);
    const char *sha256 = json_text_or_empty(json_object_get(crash_case->record, "input"), "sha256");
    return problem ? problem : download_checked(connection, input, "the module", sha256, &crash_case->module);
}

Problem *crash_download_bundle(Connection *connection, const char *id, Blob **bundle) {
    g_autofree char *path = crash_path(id, "/bundle");
    Problem *problem = connection_download(connection, path, bundle);
    return problem ? problem : bundle_check_download(*bundle);
}

static Problem *load_record(Connection *connection, const char *id, CrashCase *crash_case) {
    Problem *problem = crash_download_input(connection, id, crash_case);
    problem = problem ? problem : read_request(crash_case);
    FOR_EACH_FILE (file, &crash_case->request->files)
        problem = problem ? problem : download_file(connection, id, file);
    return problem;
}

Problem *crash_case_load(Connection *connection, const char *source, CrashCase *crash_case) {
    bool is_file =
        g_file_test(source, G_FILE_TEST_EXISTS) || strchr(source, '/') || is_named_like_bundle(source);
    crash_case->request = request_new();
    return is_file ? load_bundle(source, crash_case) : load_record(connection, source, crash_case);
}
