#include "client/replay/new_plugins.h"

#include "client/job.h"
#include "client/plugin_list.h"

/* A refusal only means that the answer is not known. */
static Problem *unless_refusal(Problem *problem) {
    if (problem && problem_is_no_answer(problem))
        return problem;
    problem_free(problem);
    return NULL;
}

/* Borrowed from the listing; NULL if not known. */
static const char *declared_name(const Result *listing, const FileSet *files, const NamedFile *file) {
    const json_t *plugin;
    for (size_t i = 0; (plugin = json_array_get(plugin_list_of(listing), i)); i++)
        if (file_set_find(files, json_text_or_empty(plugin, "file")) == file)
            return json_get_text(plugin, "name");
    return NULL;
}

/* Alone, but for the libraries of `load`, which it may need. */
static Problem *list_build(Connection *connection, const Request *request, const NamedFile *build,
                           char **name) {
    g_autoptr(Request) alone = request_copy(request);
    g_clear_pointer(&alone->plugins, g_strfreev);
    g_autoptr(Result) listing = NULL;
    Problem *problem = file_set_add(&alone->files, build->name, build->bytes, NULL);
    problem = problem ? problem : request_set_from_text(alone, "plugins", build->name);
    problem = problem ? problem : plugin_list_run(connection, alone, &listing);
    *name = g_strdup(declared_name(listing, &alone->files, file_set_find(&alone->files, build->name)));
    return problem;
}

static Problem *match_by_declared_name(Connection *connection, const Request *old, const Request *request,
                                       const NamedFile *build, GPtrArray *matches) {
    g_autofree char *name = NULL;
    g_autoptr(Result) listing = NULL;
    Problem *problem = old->plugins ? list_build(connection, request, build, &name) : NULL;
    if (!problem && name)
        problem = unless_refusal(plugin_list_run(connection, old, &listing));
    FOR_EACH_FILE (file, &old->files)
        if (name && g_strcmp0(declared_name(listing, &old->files, file), name) == 0)
            g_ptr_array_add(matches, file->name);
    return problem;
}

static Problem *put_build(Connection *connection, const Request *old, const NamedFile *build,
                          Request *request, GString *replaced) {
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    const NamedFile *exact = file_set_find(&old->files, build->name);
    exact = exact && request_loads_file(old, exact) ? exact : NULL;
    FOR_EACH_FILE (file, &old->files)
        if (exact ? file == exact
                  : request_loads_file(old, file) && g_str_equal(basename(file->name), basename(build->name)))
            g_ptr_array_add(matches, file->name);
    Problem *problem = matches->len ? NULL : match_by_declared_name(connection, old, request, build, matches);
    if (problem || !matches->len)
        return problem;
    if (matches->len > 1)
        return problem_with_hint(problem_new(0, "usage", "'%s' could replace both '%s' and '%s'", build->name,
                                             (char *)matches->pdata[0], (char *)matches->pdata[1]),
                                 g_strdup("give it the path of the one that it replaces"));
    NamedFile *file = file_set_find(&request->files, matches->pdata[0]);
    if (file->bytes != file_set_find(&old->files, file->name)->bytes)
        return problem_new(0, "usage", "two of --plugin would replace '%s'", file->name);
    blob_unref(file->bytes);
    file->bytes = blob_ref(build->bytes);
    file->digest = build->digest;
    g_string_append_printf(replaced, "%s%s", replaced->len ? ", " : "", file->name);
    return NULL;
}

Problem *new_plugins_put(Connection *connection, const CrashCase *crash_case, const FileSet *builds,
                         Request *request, GString *replaced) {
    Problem *problem = NULL;
    FOR_EACH_FILE (build, builds)
        problem = problem ? problem : put_build(connection, crash_case->request, build, request, replaced);
    return problem;
}

/* The names in the request's whole pipeline, without parameters. *passes stays NULL if LLVM prints none. */
static Problem *expand_passes(Connection *connection, const Request *request, Blob *module, GStrv *passes) {
    g_autoptr(Request) printing = request_copy_as_compile(request);
    printing->emit = EMIT_NONE;
    printing->trace = printing->drop_in = printing->fresh_worker = false;
    g_autoptr(Result) result = NULL;
    Problem *problem = request_set_from_text(printing, "llvm_args", "-print-pipeline-passes");
    problem = problem ? problem : job_run_in_full(connection, printing, module, &result);
    const char *text =
        result && result->status == STATUS_OK ? json_get_text(result->details, "stdout") : NULL;
    if (text)
        *passes = g_regex_split_simple("<[^<>]*>|[,()\n]", text, G_REGEX_RAW, 0);
    return unless_refusal(problem);
}

Problem *new_plugins_check_passes(Connection *connection, const CrashCase *crash_case, const Request *request,
                                  char **doubt) {
    const Request *old = crash_case->request;
    const Crash crash = crash_of_record(crash_case->record);
    if (!old->passes || crash.stage < STAGE_PASSES)
        return NULL;
    g_auto(GStrv) before = NULL;
    g_auto(GStrv) now = NULL;
    Problem *problem = expand_passes(connection, request, crash_case->module, &now);
    /* Another LLVM has other passes of its own, so there only the guilty one can be looked for. */
    if (!problem && g_strcmp0(old->llvm, request->llvm) == 0)
        problem = expand_passes(connection, old, crash_case->module, &before);
    const char *guilty[] = {crash.stage == STAGE_PASSES ? crash.pass : NULL, NULL};
    for (const char *const *pass = before ? (const char *const *)before : guilty; !problem && *pass; pass++) {
        if (!**pass || (now && g_strv_contains((const char *const *)now, *pass)))
            continue;
        *doubt = now ? g_strdup_printf("the pipeline no longer has the pass %s", *pass)
                     : g_strdup("LLVM does not tell whether the pipeline still has the plugin's passes");
        break;
    }
    return problem;
}
