#include "server/worker/compile/missing_files.h"

#include "server/worker/process/file_calls.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"

#define HINT "send it in files under that name, as irmill's --file does"

enum { MOST_LISTED = 256 };

static const Request *watched;
static json_t *not_found;

static bool is_named_by_request(const char *name) {
    for (char *const *word = watched->llvm_args; word && *word; word++)
        if (strstr(*word, name))
            return true;
    return watched->passes && strstr(watched->passes, name);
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

static Problem *blame_missing_file(FailureKind kind, const char *message) {
    bool gave_up = kind == FAILURE_EXIT || (kind == FAILURE_FATAL_ERROR && events_stage() != STAGE_CODEGEN) ||
                   missing_files_hint(message);
    if (!watched->drop_in)
        return gave_up ? refusal_for(last_not_found()) : NULL;
    if (gave_up) {
        g_autofree char *line = message ? g_strdup_printf("LLVM ERROR: %s\n", message) : g_strdup("");
        events_diagnose(&(ExtDiagnostic){.severity = LLVMDSError, .printed = line}, NULL);
        events_stop_after_errors();
    }
    /* Only the local tool can tell whether it would fail with the file too. */
    return problem_new(400, "unsupported_option",
                       "the job failed after it looked for '%s', which was not sent", last_not_found());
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
    failure_excuse_with(blame_missing_file);
}

static void on_working_folder(void) {
    if (watched->drop_in)
        events_refuse(problem_new(400, "unsupported_option",
                                  "output that depends on the working folder is unsupported by the service"));
}

void missing_files_watch(const Request *request) {
    watched = request;
    file_calls_on_missing(on_missing, on_working_folder);
}

const char *missing_files_hint(const char *message) {
    for (size_t i = 0; message && i < json_array_size(not_found); i++)
        if (strstr(message, json_string_value(json_array_get(not_found, i))))
            return HINT;
    return NULL;
}
