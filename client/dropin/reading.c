#include "client/dropin/reading.h"

#include "client/files.h"

/* A pipe is left unread, for the local tool. */
static Problem *send_file(Request *request, const char *path) {
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) && !files_are_same(path, "/dev/null"))
        return problem_new(0, "unsupported", "'%s' cannot be sent, as it is not a regular file", path);
    g_autoptr(Blob) bytes = NULL;
    Problem *problem = files_read(path, &bytes);
    return problem ? problem : file_set_add(&request->files, path, bytes, NULL);
}

Problem *reading_send_named(Invocation *invocation) {
    Problem *problem = NULL;
    for (guint i = 0; !problem && i < invocation->paths->len; i++) {
        const NamedPath *named = &g_array_index(invocation->paths, NamedPath, i);
        if (named->use == FLAG_LOADS)
            problem = send_file(invocation->request, named->path);
        if (named->use != FLAG_READS)
            continue;
        if (files_is_standard(named->path))
            problem = problem_new(0, "unsupported", "standard input can be sent only as the module");
        else if (g_file_test(named->path, G_FILE_TEST_EXISTS))
            problem = send_file(invocation->request, named->path);
    }
    return problem;
}

/* `paths` leads from a name as the job knows it to the path as it was written, which differ where ".."
 * follows a symbolic link. */
static void allow(GHashTable *paths, const char *path) {
    g_hash_table_insert(paths, file_name_normal(path), g_strdup(path));
}

/* A path may be a whole value, one of a list, or a pass's parameter. */
static void allow_values(GHashTable *paths, const char *word) {
    const char *value = word && *word == '-' ? strchr(word, '=') : word;
    if (!value)
        return;
    value += *value == '=';
    allow(paths, value);
    g_auto(GStrv) parts = g_strsplit_set(value, ",;<>", -1);
    for (char **part = parts; parts[0] && parts[1] && *part; part++)
        allow(paths, strchr(*part, '=') ? strchr(*part, '=') + 1 : *part);
}

/* In a string of IR, a backslash and two hex digits stand for a byte. */
static char *unescaped(const char *text) {
    g_autofree char *quoted = g_uri_escape_string(text, "\\", false);
    return g_uri_unescape_string(g_strdelimit(quoted, "\\", '%'), NULL);
}

static void allow_included(GHashTable *paths, const Invocation *invocation, const Blob *text) {
    g_autoptr(GRegex) directive =
        g_regex_new("\\.inc(?:bin|lude)(?: |\\t|\\\\09)*(\"|\\\\22)([^\"\\n]{1,4095}?)\\1",
                    G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(directive, blob_bytes(text), (gssize)blob_size(text), 0, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *written = g_match_info_fetch(match, 2), *name = unescaped(written);
        if (name)
            allow(paths, name);
        for (guint i = 0; name && i < invocation->paths->len; i++) {
            const NamedPath *named = &g_array_index(invocation->paths, NamedPath, i);
            g_autofree char *path = g_build_filename(named->path, name, NULL);
            if (named->use == FLAG_SEARCHES)
                allow(paths, path);
        }
    }
}

static GHashTable *allowed_paths(const Invocation *invocation, const Blob *module) {
    GHashTable *paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const Request *request = invocation->request;
    allow_values(paths, request->passes);
    for (char **word = request->llvm_args; word && *word; word++)
        allow_values(paths, *word);
    allow_included(paths, invocation, module);
    FOR_EACH_FILE (file, &request->files)
        if (!request_loads_file(request, file))
            allow_included(paths, invocation, file->bytes);
    return paths;
}

Problem *reading_send_missed(Invocation *invocation, const Blob *module, const Result *result) {
    const json_t *reports = json_object_get(result->details, "reports");
    g_auto(GStrv) names = json_to_texts(json_object_get(reports, "files_not_found"));
    g_autoptr(GHashTable) paths = names ? allowed_paths(invocation, module) : NULL;
    Problem *problem = NULL;
    for (char **name = names; !problem && name && *name; name++) {
        g_autofree char *normal = file_name_normal(*name);
        const char *path = g_hash_table_lookup(paths, normal);
        if (file_set_find(&result->artifacts, normal) ||
            !g_file_test(path ? path : *name, G_FILE_TEST_EXISTS))
            continue;
        problem = path ? send_file(invocation->request, path)
                       : problem_new(0, "unsupported",
                                     "the job reads '%s', which the command line does not name", *name);
    }
    return problem;
}
