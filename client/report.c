#include "client/report.h"

#include "client/connection.h"
#include "client/kernel_table.h"
#include "client/snippet.h"
#include "client/terminal.h"

#include <unistd.h>

static Style style_of(const char *severity) {
    if (strcmp(severity, "error") == 0)
        return STYLE_ERROR;
    if (strcmp(severity, "warning") == 0)
        return STYLE_WARNING;
    return strcmp(severity, "remark") == 0 ? STYLE_REMARK : STYLE_NOTE;
}

static void print_message(const char *place, const char *severity, const char *message) {
    terminal_print_styled(stderr, STYLE_BOLD, "%s: ", place);
    terminal_print_styled(stderr, style_of(severity), "%s: ", severity);
    terminal_print(stderr, "%s\n", message);
}

void report_note(const char *place, const char *note) {
    if (note)
        print_message(place, "note", note);
}

static Outcome outcome_of(const Problem *problem) {
    if (problem_is_no_answer(problem))
        return OUTCOME_NO_ANSWER;
    return strcmp(problem->code, "unreadable") == 0 ? OUTCOME_BAD_INPUT : OUTCOME_REFUSED;
}

Outcome report_problem(Problem *problem) {
    print_message("irmill", "error", problem->message);
    report_note("irmill", problem->hint);
    Outcome outcome = outcome_of(problem);
    problem_free(problem);
    return outcome;
}

static size_t position(const json_t *diagnostic, const char *member) {
    json_int_t value = json_integer_value(json_object_get(diagnostic, member));
    return value > 0 ? (size_t)value : 0;
}

static char *place_of(const char *file, size_t line, size_t column) {
    if (!line)
        return g_strdup(file);
    return column ? g_strdup_printf("%s:%zu:%zu", file, line, column) : g_strdup_printf("%s:%zu", file, line);
}

/* The function and the pass join the first line, since the verifier's messages go on to quote IR. */
static char *message_of(const json_t *diagnostic) {
    const char *function = json_get_text(diagnostic, "function"), *pass = json_get_text(diagnostic, "pass");
    const char *message = json_get_text(diagnostic, "message");
    message = message ? message : "";
    size_t first_line = strcspn(message, "\n");
    GString *text = g_string_new(NULL);
    if (function)
        g_string_append_printf(text, "in function '%s': ", function);
    g_string_append_len(text, message, (gssize)first_line);
    if (pass)
        g_string_append_printf(text, " [%s]", pass);
    g_string_append(text, message + first_line);
    return g_strchomp(g_string_free(text, false));
}

static void print_snippet(const Blob *module, size_t line, size_t column) {
    size_t caret = 0;
    g_autofree char *text = snippet_at(module, line, column, &caret);
    if (!text)
        return;
    int margin = fprintf(stderr, "%5zu ", line);
    fprintf(stderr, "| %s\n%*s| %*s", text, margin, "", (int)caret, "");
    terminal_print_styled(stderr, STYLE_CARET, "^");
    fputc('\n', stderr);
}

/* NULL if its bytes are not here. */
static const Blob *source_named(const char *file, const char *name, const Blob *module,
                                const FileSet *files) {
    if (!file || g_str_equal(file, name))
        return module;
    const NamedFile *linked = files ? file_set_find(files, file) : NULL;
    return linked ? linked->bytes : NULL;
}

static void print_diagnostic(const json_t *diagnostic, const char *name, const Blob *module,
                             const FileSet *files) {
    const char *file = json_get_text(diagnostic, "file"), *severity = json_get_text(diagnostic, "severity");
    size_t line = position(diagnostic, "line"), column = position(diagnostic, "column");
    g_autofree char *place = place_of(file ? file : name, line, column);
    g_autofree char *message = message_of(diagnostic);
    print_message(place, severity ? severity : "note", message);
    const Blob *source = source_named(file, name, module, files);
    /* Later stages take their places from debug information, which speaks of other files. */
    if (source && column && g_strcmp0(json_get_text(diagnostic, "stage"), "parse") == 0)
        print_snippet(source, line, column);
    report_note(place, json_get_text(diagnostic, "hint"));
}

void report_crash_facts(FILE *stream, const json_t *crash) {
    static const char *const facts[] = {"message", "signal", "stage", "pass", "function", "signature", "id"};
    const json_t *stack = json_object_get(crash, "stack");
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        const char *value = json_get_text(crash, facts[i]);
        if (value)
            terminal_print(stream, "  %-10s %s\n", facts[i], value);
    }
    g_autofree char *page =
        json_get_text(crash, "url") ? connection_page_of_crash(json_text_or_empty(crash, "id")) : NULL;
    if (page)
        terminal_print(stream, "  %-10s %s\n", "page", page);
    for (size_t i = 0; json_is_string(json_array_get(stack, i)); i++)
        terminal_print(stream, "  %-10s #%-2zu %s\n", i ? "" : "stack", i,
                       json_string_value(json_array_get(stack, i)));
}

static void print_next_steps(const json_t *crash, const char *name) {
    const char *id = json_get_text(crash, "id");
    if (!id || !json_get_text(crash, "url"))
        return;
    g_autofree char *bundle =
        g_strdup_printf("for a reproducer and a bug report: irmill crashes %s --bundle crash.tar.gz", id);
    g_autofree char *reduce =
        g_strdup_printf("to shrink the input first: irmill reduce --crash %s -o reduced.ll", id);
    report_note(name, bundle);
    report_note(name, reduce);
}

static void print_crash(const Result *result, const char *name) {
    static const char *const headlines[] = {[STATUS_CRASH] = "the compiler crashed",
                                            [STATUS_TIMEOUT] = "the job ran out of time",
                                            [STATUS_MEMORY] = "the job ran out of memory"};
    static const char *const hints[] = {
        [STATUS_TIMEOUT] = "--timeout-ms raises the limit", [STATUS_MEMORY] = "--memory-mb raises the limit"};
    const json_t *crash = json_object_get(result->details, "crash");
    print_message(name, "error", headlines[result->status]);
    report_crash_facts(stderr, crash);
    const char *hint = json_get_text(crash, "hint");
    report_note(name, hint ? hint : hints[result->status]);
    print_next_steps(crash, name);
}

/* Only for a person: a build should stay quiet. */
static void print_parts(const json_t *split, const Result *result, const char *name) {
    if (!split || !isatty(STDERR_FILENO))
        return;
    bool is_hit = json_is_true(json_object_get(result->details, "cached"));
    g_autofree char *note = g_strdup_printf(
        "%lld parts, of which %lld came from the cache", json_integer_value(json_object_get(split, "parts")),
        json_integer_value(json_object_get(split, is_hit ? "parts" : "hits")));
    report_note(name, note);
}

Outcome report_result(const Result *result, const char *name, const Blob *module, const FileSet *files) {
    const char *printed = json_get_text(result->details, "stderr");
    if (printed && *printed)
        terminal_print(stderr, "%s%s", printed, g_str_has_suffix(printed, "\n") ? "" : "\n");
    const json_t *diagnostics = json_object_get(result->details, "diagnostics");
    for (size_t i = 0; i < json_array_size(diagnostics); i++)
        print_diagnostic(json_array_get(diagnostics, i), name, module, files);
    kernel_table_print(stderr, json_object_get(json_object_get(result->details, "reports"), "kernels"));
    print_parts(json_object_get(json_object_get(result->details, "reports"), "split"), result, name);
    if (!status_is_failure(result->status))
        return result->status == STATUS_OK ? OUTCOME_OK : OUTCOME_BAD_INPUT;
    print_crash(result, name);
    return OUTCOME_COMPILER_FAILED;
}
