#include "client/dropin/dropin.h"

#include "client/dropin/about.h"
#include "client/dropin/default_llvm.h"
#include "client/dropin/ending.h"
#include "client/dropin/reading.h"
#include "client/dropin/response_files.h"
#include "client/dropin/writing.h"
#include "client/fallback.h"
#include "client/files.h"
#include "client/job.h"

enum { BITCODE_HEADER_SIZE = 16 }; /* it holds a zero byte */

/* A job stops at the first file that it lacks, so each .include may take a request of its own. */
enum { MOST_REQUESTS = 32, LARGEST_RESPONSE_FILE = 1 << 20 };

typedef struct {
    Tool tool;
    const char *llvm; /* NULL for the server's default */
    Invocation invocation;
    GStrv words;            /* the arguments, with response files expanded */
    Blob *module;           /* once it has been read */
    Connection *connection; /* once it is needed; a token in a pipe can be read only once */
} Run;

static void run_clear(Run *run) {
    invocation_clear(&run->invocation);
    g_strfreev(run->words);
    g_clear_pointer(&run->module, blob_unref);
    connection_free(run->connection);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

bool dropin_is_named(const char *path) {
    const char *name = basename(path);
    return (g_str_has_prefix(name, "opt") || g_str_has_prefix(name, "llc")) &&
           (!name[3] || (name[3] == '-' && name[4]));
}

static bool is_file(const char *path) {
    return g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_DIR);
}

static Problem *open_connection(Run *run) {
    return run->connection ? NULL : connection_open_for_build(&run->connection);
}

static void note_version(const Run *run, const json_t *description) {
    if (!run->llvm)
        default_llvm_note(json_get_text(description, "llvm_version"));
}

static Problem *ask_toolchain(Run *run, json_t **toolchain) {
    Problem *problem = open_connection(run);
    problem = problem ? problem : about_ask(run->connection, run->llvm, toolchain);
    if (!problem)
        note_version(run, *toolchain);
    return problem;
}

static Problem *print_version(Run *run) {
    g_autoptr(json_t) toolchain = NULL;
    Problem *problem = ask_toolchain(run, &toolchain);
    if (!problem)
        about_print_version(toolchain, run->tool);
    return problem;
}

/* Bitcode holds the module flag's name as it is; text has it as a metadata string. */
static bool asks_for_codeview(const Blob *module) {
    bool is_text = !memchr(blob_bytes(module), 0, MIN(blob_size(module), BITCODE_HEADER_SIZE));
    const char *flag = is_text ? "!\"CodeView\"" : "CodeView";
    return memmem(blob_bytes(module), blob_size(module), flag, strlen(flag)) != NULL;
}

/* CodeView records the output's name, which no request holds. */
static Problem *check_output_name(const Run *run) {
    g_autofree char *path = invocation_output_path(&run->invocation, NULL);
    if (run->tool == TOOL_OPT || files_is_standard(path) || !asks_for_codeview(run->module))
        return NULL;
    return problem_new(0, "unsupported", "the service cannot put the name '%s' into CodeView; use -o -",
                       path);
}

static Problem *run_with_files(Run *run, Result **result) {
    Request *request = run->invocation.request;
    Problem *problem = reading_send_named(&run->invocation);
    for (int i = 0; !problem && i < MOST_REQUESTS; i++) {
        size_t sent = request->files.count;
        g_clear_pointer(result, result_unref);
        problem = job_run(run->connection, request, run->module, result);
        if (!problem)
            problem = reading_send_missed(&run->invocation, run->module, *result);
        if (!problem && request->files.count == sent)
            return writing_check(&run->invocation, &(*result)->artifacts);
    }
    return problem
               ? problem
               : problem_new(0, "unsupported", "the job still lacks files after %d requests", MOST_REQUESTS);
}

static Problem *ask_server(Run *run, Result **result) {
    Request *request = run->invocation.request;
    Problem *problem = request_set_from_text(request, "llvm", run->llvm);
    if (!problem)
        problem = open_connection(run);
    if (!problem)
        problem = files_read(run->invocation.input, &run->module);
    if (!problem)
        problem = check_output_name(run);
    if (!problem)
        problem = run_with_files(run, result);
    if (!problem)
        note_version(run, (*result)->details);
    return problem ? problem : ending_limit_met(*result);
}

/* The local tool must find the input as we did: a pipe that has been read is empty. */
static Problem *run_local_tool(const Run *run, const char *path, char **arguments) {
    const char *input = run->invocation.input;
    bool is_standard = run->module && (files_is_standard(input) || files_are_same(input, "/dev/stdin"));
    if (run->module && !is_standard && !g_file_test(input, G_FILE_TEST_IS_REGULAR))
        return problem_new(0, "no_local_tool", "'%s' cannot be read again for %s", input, path);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, path);
    g_strv_builder_addv(builder, (const char **)(run->words ? run->words : arguments + 1));
    g_auto(GStrv) command = g_strv_builder_end(builder);
    return fallback_exec(path, command, is_standard ? run->module : NULL);
}

static Problem *find_local_tool(Run *run, const Problem *reason, char **path) {
    if (!run->llvm) {
        g_autoptr(json_t) toolchain = NULL;
        if (!problem_is_no_answer(reason))
            problem_free(ask_toolchain(run, &toolchain));
        return default_llvm_find_tool(run->tool, path);
    }
    g_autofree char *name = g_strconcat(tool_name(run->tool), "-", run->llvm, NULL);
    *path = fallback_find(name);
    return *path ? NULL
                 : problem_new(0, "no_local_tool", "there is no other %s on PATH to fall back to", name);
}

/* Takes `reason`, and returns only if the local tool cannot be run. */
static Outcome fall_back(Run *run, char **arguments, Problem *reason) {
    if (!fallback_is_allowed())
        return ending_fail(reason);
    g_autofree char *path = NULL;
    Problem *obstacle = find_local_tool(run, reason, &path);
    if (!obstacle) {
        fallback_explain("running %s, because %s", path, reason->message);
        obstacle = run_local_tool(run, path, arguments);
    }
    ending_fail(reason);
    return ending_fail(obstacle);
}

Outcome dropin_run(char **arguments) {
    const char *name = basename(arguments[0]), *llvm = name[3] ? name + 4 : g_getenv("IRMILL_LLVM");
    g_auto(Run) run = {.tool = name[0] == 'o' ? TOOL_OPT : TOOL_LLC, .llvm = llvm && *llvm ? llvm : NULL};
    Problem *problem = response_files_expand(arguments + 1, LARGEST_RESPONSE_FILE, &run.words);
    if (problem)
        g_clear_pointer(&run.words, g_strfreev);
    else
        problem = invocation_parse(run.tool, run.words, is_file, &run.invocation);

    g_autoptr(Result) result = NULL;
    if (!problem && run.invocation.wants_help)
        about_print_help(run.tool);
    else if (!problem)
        problem = run.invocation.wants_version ? print_version(&run) : ask_server(&run, &result);
    if (problem)
        return fall_back(&run, arguments, problem);
    return result ? ending_deliver(&run.invocation, result) : OUTCOME_OK;
}

const Command opt_command = {
    .name = "opt", .summary = "Run opt's command line on the server", .run = dropin_run};
const Command llc_command = {
    .name = "llc", .summary = "Run llc's command line on the server", .run = dropin_run};
