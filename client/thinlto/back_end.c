#include "client/thinlto/back_end.h"

#include "client/files.h"
#include "client/job.h"
#include "client/launcher/offload.h"
#include "client/thinlto/index.h"
#include "client/uploads.h"
#include "support/shell.h"

typedef struct {
    Request *request;
    Blob *module;
    GHashTable *paths; /* of the imported modules, by their names in the request; it borrows the paths */
} BackEnd;

static void back_end_clear(BackEnd *back_end) {
    request_free(back_end->request);
    blob_unref(back_end->module);
    g_hash_table_unref(back_end->paths);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BackEnd, back_end_clear)

/* Many jobs import from one module. It is hashed once, and its bytes are not kept, since a link may have more
 * than fit in memory. */
static Problem *digest_of_module(const char *path, Digest *digest) {
    static GMutex lock;
    static GHashTable *known;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    known = known ? known : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(Blob) bytes = NULL;
    Problem *problem = g_hash_table_contains(known, path) ? NULL : files_read(path, &bytes);
    if (bytes)
        g_hash_table_insert(known, g_strdup(path), g_memdup2(blob_digest(bytes), sizeof *digest));
    if (!problem)
        *digest = *(Digest *)g_hash_table_lookup(known, path);
    return problem;
}

static Problem *add_input(BackEnd *back_end, const ThinJob *job, const char *path, const char *name) {
    FileSet *files = &back_end->request->files;
    if (g_str_equal(path, job->module)) {
        Problem *problem = files_read(path, &back_end->module);
        problem = problem ? problem : request_set_from_text(back_end->request, "name", name);
        return problem ? problem : file_set_add(files, name, back_end->module, NULL);
    }
    Digest digest;
    Problem *problem = digest_of_module(path, &digest);
    g_hash_table_insert(back_end->paths, g_strdup(name), (char *)path);
    return problem ? problem : file_set_add(files, name, NULL, &digest);
}

static Problem *gather(BackEnd *back_end, const ThinJob *job) {
    g_autoptr(Blob) given = NULL;
    Problem *problem = files_read(job->index, &given);
    if (problem)
        return problem;
    const GPtrArray *paths = job->modules;
    g_autoptr(Blob) index = index_rename_modules(given, paths);
    if (!index)
        return problem_new(0, "unreadable", "'%s' is no index of the job's inputs", job->index);
    problem = file_set_add(&back_end->request->files, THIN_INDEX_NAME, index, NULL);
    for (guint rank = 0; rank < paths->len && !problem; rank++) {
        g_autofree char *name = index_name_of(rank);
        problem = add_input(back_end, job, paths->pdata[rank], name);
    }
    return problem;
}

/* False if there was none to read. */
static bool read_missing_imports(BackEnd *back_end, const Problem *refusal) {
    bool has_read = false;
    FOR_EACH_FILE (file, &back_end->request->files)
        if (!file->bytes && g_strv_contains((const char *const *)refusal->missing, file->digest.hex)) {
            problem_free(files_read(g_hash_table_lookup(back_end->paths, file->name), &file->bytes));
            has_read |= file->bytes != NULL;
        }
    return has_read;
}

static Problem *send_job(Connection *connection, BackEnd *back_end, Result **result) {
    for (int round = 0;; round++) {
        Problem *problem = job_run(connection, back_end->request, back_end->module, result);
        if (!problem || !g_str_equal(problem->code, "missing_files") || !problem->missing ||
            !read_missing_imports(back_end, problem))
            return problem;
        problem = uploads_send_missing(connection, blob_digest(back_end->module), &back_end->request->files,
                                       problem, round);
        if (problem)
            return problem;
    }
}

/* The name of an archive's member ends in a number that differs in each link. */
static char *steady_name(const char *module) {
    g_autoptr(GRegex) member = g_regex_new(" at \\d+\\)\\.\\d+\\.[0-9A-F]+\\.o$", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(member, module, -1, 0, ")", 0, NULL);
}

char *back_end_run(Connection *connection, const Request *shared, const JobList *list, const ThinJob *job,
                   Result **result, Problem **problem) {
    g_auto(BackEnd) back_end = {.request = request_copy(shared),
                                .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_autofree char *line = shell_line(job->command);
    g_autofree char *origin =
        g_strdup_printf("%s, in the link of %s, by: %s", job->module, list->linked, line);
    g_autoptr(Problem) fault = request_set_from_text(back_end.request, "origin", origin);
    fault = fault ? fault : gather(&back_end, job);
    if (fault)
        return g_strdup_printf("the job's files cannot be sent: %s", fault->message);
    g_autofree char *name = steady_name(job->module);
    offload_keep_inputs(job->command[0], back_end.request, back_end.module, name);
    *problem = send_job(connection, &back_end, result);
    return NULL;
}
