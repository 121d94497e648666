#include "server/worker/report/tool_messages.h"

#include "server/worker/report/events.h"

static const char *tool;

static noreturn void end_with(const char *printed) {
    events_diagnose(&(ExtDiagnostic){.severity = LLVMDSError, .printed = printed}, NULL);
    events_stop_after_errors();
    abort();
}

static void on_usage_error(const char *reason) {
    end_with(g_strdup_printf("LLVM ERROR: %s\n", reason));
}

bool tool_messages_are_on(void) {
    return tool != NULL;
}

static bool is_opt(void) {
    return strcmp(tool, "opt") == 0;
}

static void print(const ExtDiagnostic *diagnostic) {
    bool is_error = diagnostic->severity == LLVMDSError;
    bool is_parse_error = is_error && diagnostic->file && events_stage() == STAGE_PARSE &&
                          diagnostic->printed && !g_str_has_prefix(diagnostic->printed, "error: ");
    g_autofree char *text = NULL;
    if (!diagnostic->printed)
        text = g_strdup_printf("%s: %s%s\n", tool,
                               !is_error  ? "warning: "
                               : is_opt() ? ""
                                          : "error: ",
                               diagnostic->message);
    else if (is_parse_error)
        text = g_strconcat(is_opt() ? "opt: " : "llc: error: llc: ", diagnostic->printed, NULL);
    else
        text = g_strdup(diagnostic->printed);
    io_write_all(JOB_STDERR, text, strlen(text));
}

void tool_messages_turn_on(bool as_opt) {
    tool = as_opt ? "opt" : "llc";
    events_print_diagnostics_with(print);
    ext_on_usage_error(on_usage_error);
}

void tool_messages_end_with_invalid_input(const char *complaints, const char *name) {
    end_with(is_opt() ? g_strdup_printf("%sopt: %s: error: input module is broken!\n", complaints, name)
                      : g_strdup_printf("%sllc: error: '%s': input module cannot be verified\n", complaints,
                                        name));
}
