#include "server/worker/report/events.h"

#include "schema/result.h"
#include "server/worker/process/files.h"
#include "server/worker/process/symbols.h"

#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

/* Small enough that a diagnostic fits in an event even if JSON writes every byte as six. */
enum { LONGEST_MESSAGE = 6000, LONGEST_NAME = 1000, LONGEST_REMARK_NAME = 200 };

/* Remarks may use up all but this many diagnostics, so that they never crowd out an error. */
enum { KEPT_FOR_PROBLEMS = 1000 };

static JobProgress progress;
static gint64 stage_began;
static size_t diagnostics_sent, diagnostics_dropped;
static bool saw_error;
static ExtDiagnosticHandler *printer;
static HeldBackSender *held_back_sender;

void events_send(EventType type, const void *bytes, size_t size) {
    EventHeader header = {type, (uint32_t)MIN(size, LARGEST_EVENT)};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)bytes, header.size}};
    if (writev(JOB_CHANNEL, parts, G_N_ELEMENTS(parts)) != (ssize_t)(sizeof header + header.size))
        _exit(1);
}

void events_send_text(EventType type, const char *text) {
    events_send(type, text, strlen(text));
}

void events_send_in_pieces(EventType type, const char *bytes, size_t size) {
    for (size_t sent = 0; sent < size; sent += LARGEST_EVENT)
        events_send(type, bytes + sent, size - sent);
}

static void send_json(EventType type, json_t *json) {
    g_autofree char *text = json_to_text(json);
    /* Only a remark's arguments have no limit of their own. */
    if (strlen(text) > LARGEST_EVENT && json_object_del(json, "arguments") == 0) {
        g_free(text);
        text = json_to_text(json);
    }
    events_send_text(type, text);
    json_decref(json);
}

void events_enter_stage(Stage stage) {
    gint64 now = g_get_monotonic_time();
    if (stage_began)
        progress.microseconds[progress.stage] += (uint64_t)MAX(now - stage_began, 1);
    stage_began = now;
    progress.stage = stage;
}

Stage events_stage(void) {
    return (Stage)progress.stage;
}

void events_note_priming(void) {
    progress.was_primed = true;
}

void events_send_progress(void) {
    events_enter_stage(events_stage());
    events_send(EVENT_PROGRESS, &progress, sizeof progress);
}

static void set_cut_text(json_t *object, const char *member, const char *text, size_t longest) {
    if (text && *text)
        json_object_set_new(object, member, json_text_sized(text, strnlen(text, longest)));
}

static json_t *arguments_json(const char *const *pairs) {
    json_t *arguments = json_array();
    for (; *pairs; pairs += 2)
        json_array_append_new(arguments,
                              json_pack("{soso}", "key", json_text(pairs[0]), "value", json_text(pairs[1])));
    return arguments;
}

/* A plugin's pass goes by its class, and GCC and clang spell an anonymous namespace differently. */
const char *events_name_of_pass(const char *pass) {
    const char *anonymous = symbols_have_plugins() ? g_strrstr(pass, "anonymous") : NULL;
    return anonymous && strstr(anonymous, "::") ? strstr(anonymous, "::") + 2 : pass;
}

static void send_diagnostic(const ExtDiagnostic *diagnostic, const char *hint) {
    static const char *const severities[] = {[LLVMDSError] = "error",
                                             [LLVMDSWarning] = "warning",
                                             [LLVMDSRemark] = "remark",
                                             [LLVMDSNote] = "note"};
    ExtRunningPass running;
    ext_running_pass(&running);
    json_t *json = json_pack("{ssssss}", "severity", severities[diagnostic->severity], "stage",
                             stage_names[progress.stage], "message", "");
    set_cut_text(json, "message", diagnostic->message, LONGEST_MESSAGE);
    set_cut_text(json, "file", diagnostic->file, LONGEST_NAME);
    if (diagnostic->line)
        json_object_set_new(json, "line", json_integer(diagnostic->line));
    if (diagnostic->column)
        json_object_set_new(json, "column", json_integer(diagnostic->column));
    set_cut_text(json, "function", diagnostic->function ? diagnostic->function : running.function,
                 LONGEST_NAME);
    set_cut_text(json, "pass", diagnostic->pass ? diagnostic->pass : events_name_of_pass(running.pass),
                 LONGEST_NAME);
    json_set_text(json, "remark_kind", diagnostic->remark_kind);
    set_cut_text(json, "remark_name", diagnostic->remark_name, LONGEST_REMARK_NAME);
    if (diagnostic->arguments && *diagnostic->arguments)
        json_object_set_new(json, "arguments", arguments_json(diagnostic->arguments));
    set_cut_text(json, "hint", hint, LONGEST_NAME);
    send_json(EVENT_DIAGNOSTIC, json);
    diagnostics_sent++;
}

void events_diagnose(const ExtDiagnostic *diagnostic, const char *hint) {
    bool is_error = diagnostic->severity == LLVMDSError;
    saw_error |= is_error;
    if (printer)
        printer(diagnostic);
    else if (diagnostics_sent + 1 < MOST_DIAGNOSTICS - (is_error ? 0 : KEPT_FOR_PROBLEMS))
        send_diagnostic(diagnostic, hint);
    else
        diagnostics_dropped++;
}

void events_print_diagnostics_with(ExtDiagnosticHandler *print) {
    printer = print;
}

void events_hold_back(HeldBackSender *sender) {
    held_back_sender = sender;
}

void events_send_held_back(const ExtRunningPass *running) {
    if (held_back_sender)
        held_back_sender(running);
}

void events_print_line(const char *text) {
    io_write_all(JOB_STDOUT, text, strlen(text));
    io_write_all(JOB_STDOUT, "\n", 1);
}

json_t *events_reports(void) {
    static json_t *reports;
    return reports ? reports : (reports = json_object());
}

static void send_reports(void) {
    g_autofree char *text = json_to_text(events_reports());
    size_t size = strlen(text);
    if (size > LARGEST_REPORTS)
        events_refuse(problem_new(400, "output_too_large", "the reports have %zu bytes, and the limit is %d",
                                  size, LARGEST_REPORTS));
    events_send_in_pieces(EVENT_REPORTS, text, size);
}

static void write_out(ExtBytes content) {
    if (!io_write_all(JOB_OUTPUT, content.bytes, content.size))
        _exit(1);
}

static void send_artifact(const char *name, ExtBytes content) {
    g_autoptr(GString) event = g_string_new_len((const char *)&(uint64_t){content.size}, sizeof(uint64_t));
    g_string_append(event, name);
    events_send(EVENT_ARTIFACT, event->str, event->len);
    write_out(content);
}

static noreturn void end(Status status, ExtBytes output) {
    if (diagnostics_dropped) {
        g_autofree char *message = g_strdup_printf("%zu more diagnostics were left out", diagnostics_dropped);
        send_diagnostic(&(ExtDiagnostic){.severity = LLVMDSNote, .message = message}, NULL);
    }
    if (json_object_size(events_reports()))
        send_reports();
    events_send_held_back(NULL);
    files_each_written(send_artifact);
    write_out(output);
    events_send_progress();
    events_send_text(EVENT_DONE, status_names[status]);
    /* The daemon chooses the moment to take this process down. */
    poll(&(struct pollfd){.fd = JOB_CHANNEL, .events = POLLIN}, 1, -1);
    _exit(0);
}

static noreturn void end_without_output(void) {
    ext_flush();
    end(STATUS_ERROR, (ExtBytes){0});
}

void events_stop_after_errors(void) {
    if (saw_error)
        end_without_output();
}

void events_say(LLVMDiagnosticSeverity severity, const char *function, const char *hint, const char *format,
                ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    events_diagnose(&(ExtDiagnostic){.severity = severity, .message = message, .function = function}, hint);
}

void events_end_in_error(const char *hint, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    events_diagnose(&(ExtDiagnostic){.severity = LLVMDSError, .message = g_strchomp(message)}, hint);
    end_without_output();
}

void events_refuse(const Problem *problem) {
    send_json(EVENT_REFUSAL, problem_to_json(problem));
    _exit(0);
}

void events_end_with_output(ExtBytes output, uint64_t limit) {
    events_stop_after_errors();
    ext_flush();
    /* A refusal, because an error would be cached past a change of the limit. */
    if (output.size + files_written_bytes() > limit)
        events_refuse(problem_new(400, "output_too_large",
                                  "the output%s %zu bytes, and this server allows %" G_GUINT64_FORMAT,
                                  files_written_bytes() ? " and the artifacts have" : " has",
                                  output.size + files_written_bytes(), limit));
    end(STATUS_OK, output);
}
