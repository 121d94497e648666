#include "client/launcher/offload.h"

#include "client/artifacts.h"
#include "client/crash_case.h"
#include "client/fallback.h"
#include "client/files.h"
#include "client/launcher/capture.h"
#include "schema/stock_tools.h"
#include "support/io.h"
#include "support/text.h"

#include <unistd.h>

static const char *setting(const char *variable) {
    const char *value = g_getenv(variable);
    return value && *value ? value : NULL;
}

/* The others would meet every command alike, so that a whole build ran locally. */
static bool concerns_only_this_command(const Problem *problem) {
    static const char *const of_server[] = {"unknown_llvm", "no_clang_worker", "unknown_field", NULL};
    return problem->http_status == 413 ||
           (problem->http_status == 400 && !g_strv_contains(of_server, problem->code));
}

char *offload_reason_of(Problem *problem, Problem **fatal) {
    bool is_silent = problem_is_no_answer(problem),
         is_strict = g_strcmp0(g_getenv("IRMILL_STRICT"), "1") == 0;
    char *reason = g_strdup_printf("%s: %s",
                                   is_silent              ? "the server gives no answer"
                                   : problem->http_status ? "the server refuses"
                                                          : "the server cannot be used",
                                   problem->message);
    if ((is_silent && !fallback_is_allowed()) || (is_strict && !concerns_only_this_command(problem)))
        *fatal = problem;
    else
        problem_free(problem);
    return reason;
}

static bool is_written_by(const Plan *plan, const char *name) {
    for (guint i = 0; i < plan->writes->len; i++) {
        g_autofree char *expected = file_name_normal(plan->writes->pdata[i]);
        if (g_str_equal(expected, name))
            return true;
    }
    return false;
}

/* RISC-V's back end says so in lld's own ThinLTO too, and then takes each function's features. */
static bool is_harmless(const char *printed) {
    return g_regex_match_simple("\\A(Hard-float '.' ABI can't be used .*\\n)++\\z", printed, G_REGEX_RAW, 0);
}

/* Only clang can word a back end's diagnostic as clang does, or apply -Werror and pragmas to it. What a
 * plugin prints has no such form, but an option may have made the front end print too. */
static const char *words_of(const Plan *plan, const Result *result) {
    const Diagnostic first = result_diagnostic(result, 0);
    if (first.message || (plan->request->plugins && !plan->request->llvm_args))
        return first.message;
    const char *printed = json_get_text(result->details, "stderr");
    return printed && !is_harmless(printed) ? printed : json_get_text(result->details, "stdout");
}

char *offload_judge(const Plan *plan, const Result *result, const char *clang_version, Problem **fatal) {
    const char *version = json_get_text(result->details, "llvm_version"), *words = words_of(plan, result);
    if (g_strcmp0(version, clang_version) != 0)
        return offload_reason_of(problem_new(0, "other_llvm", "clang is %s, but the server's LLVM is %s",
                                             clang_version, version ? version : "unknown"),
                                 fatal);
    if (status_is_failure(result->status))
        return g_strdup_printf("the job ended with the status %s", status_names[result->status]);
    if (words || result->status != STATUS_OK)
        return g_strdup_printf("the back end says: %.*s", words ? (int)strcspn(words, "\n") : 0,
                               words ? words : "");
    const json_t *missed = json_object_get(json_object_get(result->details, "reports"), "files_not_found");
    if (json_is_string(json_array_get(missed, 0)))
        return g_strdup_printf("the back end looks for a file: %s",
                               json_string_value(json_array_get(missed, 0)));
    FOR_EACH_FILE (file, &result->artifacts)
        if (!is_written_by(plan, file->name))
            return g_strdup_printf("the back end writes a file: %s", file->name);
    return NULL;
}

static char *save_bundle(Connection *connection, const char *id, const char *folder) {
    g_autofree char *name = g_strdup_printf("crash-%s.tar.gz", id);
    g_autofree char *path = g_build_filename(folder, g_strdelimit(name, "/", '_'), NULL);
    g_autoptr(Blob) bundle = NULL;
    g_autoptr(Problem) problem = crash_download_bundle(connection, id, &bundle);
    problem = problem ? problem : files_make_folder(folder);
    problem = problem ? problem : files_write(path, bundle);
    return problem ? g_strdup_printf("irmill: its bundle could not be saved: %s\n", problem->message)
                   : g_strdup_printf("irmill: its bundle is %s\n", path);
}

char *offload_crash_notice(Connection *connection, const Result *result, const char *source) {
    const Crash crash = result_crash(result);
    if (!result || result->status != STATUS_CRASH || !crash.id || !crash.url)
        return NULL;
    const char *folder = setting("IRMILL_CRASH_DIR");
    g_autofree char *saved = folder ? save_bundle(connection, crash.id, folder) : NULL;
    return g_strdup_printf("irmill: the back end crashed on %s; the crash's id is %s\n"
                           "irmill: to reduce it: irmill reduce --crash %s -o reduced.ll\n%s",
                           source, crash.id, crash.id, saved ? saved : "");
}

/* As clang prints it, less the first line, which names the file. NULL if that fails. */
static Blob *text_of(const char *clang, const Request *request, const Blob *module) {
    int file = blob_open(module);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), file);
    g_autofree char *triple = g_strconcat("-triple=", stock_option_value(request->cc1, "triple"), NULL);
    g_auto(Capture) printed = {0};
    char *const command[] = {(char *)clang, "-cc1", triple, "-emit-llvm", CC1_NO_PASSES_FLAG,
                             "-xir",        path,   "-o",   "-",          NULL};
    bool succeeded = capture_run(clang, command, NULL, &printed);
    io_close(&file);
    const char *text = blob_bytes(printed.output), *end = text + blob_size(printed.output);
    const char *rest = succeeded ? text_next_line(text, end, &(size_t){0}) : NULL;
    return rest ? blob_slice(printed.output, (size_t)(rest - text), (size_t)(end - rest), NULL) : NULL;
}

static Problem *add_kept(FileSet *files, const char *name, const char *suffix, Blob *bytes) {
    g_autofree char *whole = g_strconcat(name, suffix, NULL);
    return bytes ? file_set_add(files, whole, bytes, NULL) : NULL;
}

void offload_keep_inputs(const char *clang, const Request *request, Blob *module, const char *name) {
    const char *folder = setting("IRMILL_KEEP_INPUTS");
    if (!folder)
        return;
    g_autoptr(json_t) fields = request_key_fields(request);
    g_autofree char *json = json_dumps(fields, JSON_INDENT(2)), *text = g_strconcat(json, "\n", NULL);
    g_autoptr(Blob) key = blob_copy(text, strlen(text));
    /* Two checkouts then give the same names. */
    g_autofree char *current = g_get_current_dir(), *here = g_strconcat(current, "/", NULL);
    name += g_str_has_prefix(name, here) ? strlen(here) : 0;
    g_autoptr(Blob) readable = text_of(clang, request, module);
    g_auto(FileSet) files = {0};
    g_autoptr(Problem) problem = add_kept(&files, name, ".bc", module);
    problem = problem ? problem : add_kept(&files, name, ".ll", readable);
    problem = problem ? problem : add_kept(&files, name, ".json", key);
    problem = problem ? problem : artifacts_save(&files, folder, "");
    if (problem)
        fallback_tell("irmill: the inputs of %s could not be kept: %s\n", name, problem->message);
}
