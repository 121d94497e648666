#include "client/crash_case.h"

#include "client/files.h"
#include "support/io.h"
#include "support/text.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#define RECORD_FILE "crash.json"

enum { LARGEST_MEMBER = G_MAXINT };

void crash_case_clear(CrashCase *crash_case) {
    json_decref(crash_case->record);
    request_free(crash_case->request);
    blob_unref(crash_case->module);
}

Crash crash_of_record(const json_t *record) {
    return crash_from_json(json_object_get(json_object_get(record, "result"), "crash"));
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

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

Problem *crash_case_find(const char *operand, GPtrArray *sources) {
    if (!g_file_test(operand, G_FILE_TEST_IS_DIR) || holds(operand, RECORD_FILE)) {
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
        if (*name != '.' && (is_named_like_bundle(name) || holds(path, RECORD_FILE)))
            g_ptr_array_add(sources, g_steal_pointer(&path));
    }
    if (sources->len == before)
        return problem_new(0, "unreadable", "there are no bundles (*.tar.gz) in '%s'", operand);
    qsort(sources->pdata + before, sources->len - before, sizeof(char *), compare_paths);
    return NULL;
}

static Problem *not_a_bundle(const char *path, const char *name) {
    return problem_new(0, "unreadable", "'%s' is not a bundle, or is damaged: cannot read its %s", path,
                       name);
}

/* Through tar, since loading libarchive would slow the start of every command. Nothing reaches the disk. */
static Problem *read_packed(const char *path, const char *name, Blob **contents) {
    int output = -1, status = -1;
    if (access(path, R_OK) != 0)
        return problem_new(0, "unreadable", "cannot read '%s': %s", path, g_strerror(errno));
    /* tar tells the compression of a named file, which a browser may have undone. */
    g_autofree char *local = g_strconcat(g_path_is_absolute(path) ? "" : "./", path, NULL);
    const char *arguments[] = {"tar", "-xOf", local, "--wildcards", "--no-anchored", name, NULL};
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL;
    GPid tar = 0;
    g_autoptr(GError) error = NULL;
    bool started = g_spawn_async_with_pipes_and_fds(NULL, arguments, NULL, flags, NULL, NULL, -1, -1, -1,
                                                    NULL, NULL, 0, &tar, NULL, &output, NULL, &error);
    if (!started)
        return problem_new(0, "unreadable", "cannot unpack '%s': %s", path, error->message);
    *contents = blob_read(output, LARGEST_MEMBER);
    io_close(&output);
    TEMP_FAILURE_RETRY(waitpid(tar, &status, 0));
    return *contents && status == 0 ? NULL : not_a_bundle(path, name);
}

static Problem *read_unpacked(const char *folder, const char *name, Blob **contents) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return files_read(path, contents);
}

static Problem *load_bundle(const char *path, CrashCase *crash_case) {
    bool is_packed = !g_file_test(path, G_FILE_TEST_IS_DIR);
    Problem *(*read_member)(const char *, const char *, Blob **) = is_packed ? read_packed : read_unpacked;
    g_autoptr(Blob) text = NULL;
    Problem *problem = read_member(path, RECORD_FILE, &text);
    if (problem)
        return problem;
    size_t skipped = text_mark_size(blob_bytes(text), blob_size(text));
    crash_case->record =
        json_loadb(blob_bytes(text) + skipped, blob_size(text) - skipped, JSON_ALLOW_NUL, NULL);
    if (!crash_of_record(crash_case->record).signature)
        return not_a_bundle(path, RECORD_FILE);
    const char *input = is_packed ? "input.[lb][lc]" : holds(path, "input.bc") ? "input.bc" : "input.ll";
    return read_member(path, input, &crash_case->module);
}

static Problem *load_record(Connection *connection, const char *id, CrashCase *crash_case) {
    g_autofree char *record = crash_path(id, ""), *input = crash_path(id, "/input");
    Problem *problem = connection_get(connection, record, &crash_case->record);
    return problem ? problem : connection_download(connection, input, &crash_case->module);
}

Problem *crash_case_load(Connection *connection, const char *source, CrashCase *crash_case) {
    bool is_file =
        g_file_test(source, G_FILE_TEST_EXISTS) || strchr(source, '/') || is_named_like_bundle(source);
    Problem *problem =
        is_file ? load_bundle(source, crash_case) : load_record(connection, source, crash_case);
    crash_case->request = request_new();
    return problem
               ? problem
               : request_set_from_json(crash_case->request, json_object_get(crash_case->record, "request"));
}
