#include "server/worker/compile/file_faults.h"

#include "server/worker/process/file_calls.h"
#include "server/worker/process/files.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"
#include "support/text.h"

#define HINT "send it in files under that name, as irmill's --file does"

enum { MOST_LISTED = 256 };

static const Request *watched;
static json_t *not_found;

static bool is_in_any(char *const *words, const char *name) {
    while (words && *words && !strstr(*words, name))
        words++;
    return words && *words;
}

static bool is_named_by_request(const char *name) {
    return is_in_any(watched->llvm_args, name) || is_in_any(watched->cc1, name) ||
           (watched->passes && strstr(watched->passes, name));
}

/* The C library looks at these for reasons of its own, even from within malloc. */
static bool belongs_to_system(const char *name) {
    static const char *const prefixes[] = {
        "/dev/urandom",       "/etc/localtime",      "/proc/", "/sys/", "/usr/lib/locale/",
        "/usr/share/locale/", "/usr/share/zoneinfo/"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

static Problem *refusal_for(const char *name) {
    char *text = g_utf8_make_valid(name, -1);
    Problem *problem =
        problem_in_field("file_not_sent", "files", "the job needs the file '%s', which was not sent", text);
    problem->missing = g_strdupv((char *[]){text, NULL});
    return problem_with_hint(problem, g_strdup(HINT));
}

static const char *last_not_found(void) {
    return json_string_value(json_array_get(not_found, json_array_size(not_found) - 1));
}

static noreturn void end_as_tool_does(const char *message) {
    g_autofree char *line = message ? g_strdup_printf("LLVM ERROR: %s\n", message) : g_strdup("");
    const ExtDiagnostic error = {
        .severity = LLVMDSError,
        .message = message ? message : "LLVM gave up on one of the files; its reason is on stderr",
        .printed = line};
    events_diagnose(&error, NULL);
    events_stop_after_errors();
    abort();
}

static Problem *blame_missing_file(FailureKind kind, const char *message) {
    bool gave_up = kind == FAILURE_EXIT || (kind == FAILURE_FATAL_ERROR && events_stage() != STAGE_CODEGEN) ||
                   file_faults_hint(message);
    if (!watched->drop_in)
        return gave_up ? refusal_for(last_not_found()) : NULL;
    if (gave_up)
        end_as_tool_does(message);
    /* Only the local tool can tell whether it would fail with the file too. */
    return problem_new(400, "unsupported_option",
                       "the job failed after it looked for '%s', which was not sent", last_not_found());
}

static Problem *blame_files(FailureKind kind, const char *message) {
    if (not_found)
        return blame_missing_file(kind, message);
    if (kind == FAILURE_EXIT)
        end_as_tool_does(NULL);
    return NULL;
}

/* LLVM's readers end the tool with status 1 when they cannot read a file. */
static void on_read(const char *name) {
    ExtBytes content = files_content(name);
    if (!watched->drop_in && is_named_by_request(name) && text_mark_size(content.bytes, content.size)) {
        g_autofree char *message =
            g_strdup_printf("%s starts with a byte order mark, which LLVM takes for text", name);
        events_diagnose(&(ExtDiagnostic){.severity = LLVMDSWarning, .message = message},
                        "save it without one");
    }
    ext_on_usage_error(end_as_tool_does);
    failure_excuse_with(blame_files);
}

static void on_missing(const char *name) {
    bool is_named = is_named_by_request(name);
    if (!is_named && belongs_to_system(name))
        return;
    if (is_named && !watched->drop_in)
        events_refuse(refusal_for(name));
    if (!not_found)
        json_object_set_new(events_reports(), "files_not_found", not_found = json_array());
    if (json_array_size(not_found) < MOST_LISTED && g_strcmp0(name, last_not_found()) != 0)
        json_array_append_new(not_found, json_text(name));
    failure_excuse_with(blame_files);
}

static void on_working_folder(void) {
    if (watched->drop_in || watched->cc1)
        events_refuse(problem_new(400, "unsupported_option",
                                  "output that depends on the working folder is unsupported by the service"));
}

void file_faults_watch(const Request *request) {
    watched = request;
    file_calls_tell((FileWatcher){on_read, on_missing, on_working_folder});
}

const char *file_faults_hint(const char *message) {
    for (size_t i = 0; message && i < json_array_size(not_found); i++)
        if (strstr(message, json_string_value(json_array_get(not_found, i))))
            return HINT;
    return NULL;
}
