#include "server/jobs/job_report.h"

#include "schema/trace_step.h"
#include "server/common/bounded_json.h"
#include "server/jobs/signature.h"

enum { MOST_PRINTED_BYTES = 4 << 20, MOST_DIAGNOSTIC_BYTES = 8 << 20, LONGEST_FAILURE_TEXT = 4096 };

/* Some 400,000 rows, as check-cfg gives for a function of 100,000 blocks, and at worst 460 MB. */
enum { MOST_REPORT_ALLOCATIONS = 4000000 };

/* A result lies inside stored entries, records and replies, whose readers have a limit on depth too. */
enum { DEEPEST_REPORTS = 64 };

typedef struct {
    char *name;
    uint64_t size;
} Announced;

struct JobReport {
    GString *unread; /* the start of an event */
    GString *printed[PRINTED_COUNT];
    size_t printed_dropped[PRINTED_COUNT];
    GString *reports_text;
    json_t *reports;         /* NULL until the job is done */
    BlobWriter *trace_texts; /* NULL until there are any */
    json_t *trace_steps;
    size_t trace_list_bytes;
    GArray *artifacts; /* of Announced */
    json_t *diagnostics;
    size_t diagnostic_bytes, diagnostics_dropped;
    JobProgress progress;
    bool has_progress, is_done, is_failure_told;
    Status status;
    Problem *refusal;
    FailureKind failure_kind; /* FAILURE_KIND_COUNT until there is one */
    char *signal, *message, *pass, *function;
    json_t *stack, *target;
};

JobReport *job_report_new(void) {
    JobReport *report = g_new(JobReport, 1);
    *report = (JobReport){.unread = g_string_new(NULL),
                          .printed = {g_string_new(NULL), g_string_new(NULL)},
                          .reports_text = g_string_new(NULL),
                          .trace_steps = json_array(),
                          .artifacts = g_array_new(false, false, sizeof(Announced)),
                          .diagnostics = json_array(),
                          .failure_kind = FAILURE_KIND_COUNT,
                          .stack = json_array()};
    return report;
}

void job_report_free(JobReport *report) {
    if (!report)
        return;
    g_string_free(report->unread, true);
    g_string_free(report->reports_text, true);
    json_decref(report->reports);
    blob_writer_free(report->trace_texts);
    json_decref(report->trace_steps);
    for (size_t i = 0; i < report->artifacts->len; i++)
        g_free(g_array_index(report->artifacts, Announced, i).name);
    g_array_unref(report->artifacts);
    for (size_t i = 0; i < PRINTED_COUNT; i++)
        g_string_free(report->printed[i], true);
    json_decref(report->diagnostics);
    problem_free(report->refusal);
    g_free(report->signal);
    g_free(report->message);
    g_free(report->pass);
    g_free(report->function);
    json_decref(report->stack);
    json_decref(report->target);
    g_free(report);
}

static bool add_diagnostic(JobReport *report, const char *bytes, size_t size) {
    g_autoptr(json_t) sent = json_loadb(bytes, size, 0, NULL);
    const Diagnostic diagnostic = diagnostic_from_json(sent);
    if (!diagnostic.message)
        return false;
    /* Errors get room of their own, so that remarks cannot crowd them out. */
    size_t room = (size_t)MOST_DIAGNOSTIC_BYTES * (diagnostic.severity == SEVERITY_ERROR ? 2 : 1);
    if (report->diagnostic_bytes + size > room || json_array_size(report->diagnostics) >= MOST_DIAGNOSTICS) {
        report->diagnostics_dropped++;
    } else {
        report->diagnostic_bytes += size;
        json_array_append_new(report->diagnostics, diagnostic_to_json(&diagnostic));
    }
    return true;
}

static bool add_trace_texts(JobReport *report, const char *bytes, size_t size) {
    if (!report->trace_texts)
        report->trace_texts = blob_writer_new(LARGEST_TRACE);
    return blob_writer_append(report->trace_texts, bytes, size);
}

static bool add_trace_steps(JobReport *report, const char *bytes, size_t size) {
    if ((report->trace_list_bytes += size) > LARGEST_TRACE_LIST)
        return false;
    for (size_t at = 0, length; at < size; at += length) {
        size_t number = json_array_size(report->trace_steps);
        length = trace_step_size(bytes + at, size - at, TRACE_BEFORE);
        if (!length || number >= MOST_TRACE_STEPS)
            return false;
        json_array_append_new(report->trace_steps, trace_step_to_json(bytes + at, number, TRACE_BEFORE));
    }
    return true;
}

static bool add_artifact(JobReport *report, const char *bytes, size_t size) {
    Announced artifact;
    size_t start = sizeof artifact.size;
    if (size <= start || size - start > LONGEST_FILE_NAME || report->artifacts->len == MOST_FILES)
        return false;
    memcpy(&artifact.size, bytes, start);
    artifact.name = g_strndup(bytes + start, size - start);
    g_array_append_val(report->artifacts, artifact);
    return true;
}

static bool set_failure_kind(JobReport *report, const char *name) {
    for (FailureKind kind = 0; kind < FAILURE_MISCOMPILE; kind++)
        if (strcmp(name, failure_kind_names[kind]) == 0)
            report->failure_kind = kind;
    return report->failure_kind != FAILURE_KIND_COUNT;
}

static void parse_reports(JobReport *report) {
    JsonFault fault;
    g_autoptr(json_t) reports = bounded_json_parse(report->reports_text->str, report->reports_text->len, 0,
                                                   MOST_REPORT_ALLOCATIONS, &fault);
    if (fault.is_too_big)
        report->refusal = problem_with_hint(
            problem_new(400, "output_too_large", "the reports hold more values than the server keeps"),
            g_strdup("run the reporting passes on a part of the module"));
    else if (!bounded_json_is_shallow(reports, DEEPEST_REPORTS))
        report->refusal = problem_new(400, "output_too_large", "the reports nest more than %d levels deep",
                                      DEEPEST_REPORTS);
    else if (json_is_object(reports))
        report->reports = g_steal_pointer(&reports);
}

static bool add_text_event(JobReport *report, EventType type, char *text) {
    char **const texts[] = {[EVENT_FAILURE_SIGNAL] = &report->signal,
                            [EVENT_FAILURE_MESSAGE] = &report->message,
                            [EVENT_FAILURE_PASS] = &report->pass,
                            [EVENT_FAILURE_FUNCTION] = &report->function};
    if (type == EVENT_FAILURE_KIND)
        return set_failure_kind(report, text);
    if (type == EVENT_DONE) {
        report->is_done = status_from_name(text, &report->status) && !status_is_failure(report->status);
        parse_reports(report);
        return false;
    }
    if (type == EVENT_FAILURE_FRAME)
        return json_array_size(report->stack) < MOST_FRAMES &&
               json_array_append_new(report->stack, json_text(text)) == 0;
    if (type >= G_N_ELEMENTS(texts) || !texts[type])
        return false;
    if (*g_strchomp(text)) {
        g_free(*texts[type]);
        *texts[type] = g_utf8_make_valid(text, -1);
    }
    return true;
}

/* Its members are fields of a request, and are checked as such. */
static void set_target(JobReport *report, const char *bytes, size_t size) {
    g_autoptr(json_t) sent = json_loadb(bytes, size, 0, NULL);
    g_autoptr(Request) fields = request_new();
    g_autoptr(Problem) fault = request_set_from_json(fields, sent);
    const Request target = {.triple = fields->triple,
                            .cpu = fields->cpu,
                            .features = fields->features,
                            .llvm_args = fields->llvm_args};
    if (!fault && !report->target)
        report->target = request_to_json(&target);
}

/* Other codes mean something to the daemon or to clients, such as that a job is to be run again. */
static void set_refusal(JobReport *report, const char *bytes, size_t size) {
    static const char *const codes[] = {
        "cpu_mismatch",   "forbidden_option",   "invalid_value",    "missing_cpu",     "file_not_sent",
        "bad_plugin",     "unsupported_option", "output_too_large", "unknown_cpu",     "unknown_library",
        "unknown_option", "unknown_target",     "wrong_target",     "cannot_retarget", NULL};
    g_autoptr(json_t) json = json_loadb(bytes, size, 0, NULL);
    g_autoptr(Problem) refusal = problem_from_json(json, 400);
    if (refusal && !report->refusal && g_strv_contains(codes, refusal->code))
        report->refusal = g_steal_pointer(&refusal);
}

static bool add_event(JobReport *report, EventType type, const char *bytes, size_t size) {
    if (type == EVENT_DIAGNOSTIC)
        return add_diagnostic(report, bytes, size);
    if (type == EVENT_TRACE_TEXTS)
        return add_trace_texts(report, bytes, size);
    if (type == EVENT_TRACE_STEPS)
        return add_trace_steps(report, bytes, size);
    if (type == EVENT_ARTIFACT)
        return add_artifact(report, bytes, size);
    if (type == EVENT_REPORTS)
        return g_string_append_len(report->reports_text, bytes, (gssize)size)->len <= LARGEST_REPORTS;
    if (type == EVENT_FAILURE_TARGET) {
        set_target(report, bytes, size);
        return true;
    }
    if (type == EVENT_FAILURE_TOLD) {
        report->is_failure_told = true;
        return true;
    }
    if (type == EVENT_REFUSAL) {
        set_refusal(report, bytes, size);
        return false;
    }
    if (type == EVENT_PROGRESS) {
        if (size == sizeof report->progress)
            memcpy(&report->progress, bytes, size);
        report->has_progress = size == sizeof report->progress && report->progress.stage < STAGE_COUNT;
        return report->has_progress;
    }
    g_autofree char *text = g_strndup(bytes, MIN(size, LONGEST_FAILURE_TEXT));
    return add_text_event(report, type, text);
}

bool job_report_add_events(JobReport *report, const char *bytes, size_t size) {
    GString *unread = g_string_append_len(report->unread, bytes, (gssize)size);
    size_t used = 0;
    EventHeader header;
    while (unread->len - used >= sizeof header) {
        memcpy(&header, unread->str + used, sizeof header);
        if (header.size > LARGEST_EVENT)
            return false;
        if (unread->len - used < sizeof header + header.size)
            break;
        if (!add_event(report, header.type, unread->str + used + sizeof header, header.size))
            return false;
        used += sizeof header + header.size;
    }
    g_string_erase(unread, 0, (gssize)used);
    return true;
}

void job_report_add_printed(JobReport *report, Printed stream, const char *bytes, size_t size) {
    size_t kept = MIN(size, MOST_PRINTED_BYTES - report->printed[stream]->len);
    g_string_append_len(report->printed[stream], bytes, (gssize)kept);
    report->printed_dropped[stream] += size - kept;
}

const char *job_report_stderr(const JobReport *report) {
    return report->printed[PRINTED_STDERR]->str;
}

bool job_report_was_primed(const JobReport *report) {
    return report->has_progress && report->progress.was_primed;
}

const Problem *job_report_refusal(const JobReport *report) {
    return report->refusal;
}

static char *describe_failure(FailureKind kind, const char *signal, const Request *request) {
    switch (kind) {
    case FAILURE_TIMEOUT:
        return g_strdup_printf("the job did not finish within %" G_GINT64_FORMAT " ms", request->timeout_ms);
    case FAILURE_MEMORY:
        return g_strdup_printf("the job needed more than %" G_GINT64_FORMAT " MiB", request->memory_mb);
    case FAILURE_STACK_OVERFLOW:
        return g_strdup("the compiler overflowed its stack");
    case FAILURE_EXIT:
        return g_strdup("the compiler exited without a result");
    default:
        return g_strdup_printf("the compiler died of %s", signal ? signal : "an unknown cause");
    }
}

static void add_crash(Result *result, const JobReport *report, FailureKind kind, const Request *request) {
    g_autofree char *signal = report->signal ? g_strconcat("SIG", report->signal, NULL) : NULL;
    g_autofree char *description = describe_failure(kind, signal, request);
    Crash crash = {.kind = kind,
                   .stage = report->has_progress ? report->progress.stage : STAGE_COUNT,
                   .signal = signal,
                   .message = report->message ? report->message : description,
                   .pass = report->pass,
                   .function = report->function,
                   .target = report->target,
                   .stack = report->stack};
    g_autofree char *signature = signature_of(&crash);
    crash.signature = signature;
    result_set_crash(result, &crash);
}

static void add_note_of_loss(json_t *diagnostics, size_t dropped, const char *what) {
    if (!dropped)
        return;
    g_autofree char *message = g_strdup_printf("%zu more %s were left out", dropped, what);
    const Diagnostic note = {.severity = SEVERITY_NOTE, .stage = STAGE_OUTPUT, .message = message};
    json_array_append_new(diagnostics, diagnostic_to_json(&note));
}

static void fill_details(json_t *details, const JobReport *report) {
    static const char *const streams[] = {[PRINTED_STDOUT] = "stdout", [PRINTED_STDERR] = "stderr"};
    json_t *diagnostics = json_copy(report->diagnostics), *timings = json_object();
    json_object_set_new(details, "diagnostics", diagnostics);
    json_object_set_new(details, "reports", report->reports ? json_incref(report->reports) : json_object());
    json_object_set_new(details, "timings_ms", timings);
    add_note_of_loss(diagnostics, report->diagnostics_dropped, "diagnostics");
    for (Stage stage = 0; report->has_progress && stage < STAGE_COUNT; stage++)
        if (report->progress.microseconds[stage])
            json_object_set_new(timings, stage_names[stage],
                                json_real((double)report->progress.microseconds[stage] / 1000));
    for (Printed stream = 0; stream < PRINTED_COUNT; stream++) {
        const GString *text = report->printed[stream];
        if (text->len)
            json_object_set_new(details, streams[stream], json_text_sized(text->str, text->len));
        add_note_of_loss(diagnostics, report->printed_dropped[stream],
                         stream == PRINTED_STDOUT ? "bytes of stdout" : "bytes of stderr");
    }
}

void job_report_blame_plugin(JobReport *report) {
    report->is_done = false;
    report->is_failure_told = true;
    report->failure_kind = FAILURE_EXIT;
    g_free(report->message);
    report->message = g_strdup("the job ended twice without a valid report: a plugin may have called _exit "
                               "or used the job's own descriptors, or the job was killed");
}

Result *job_report_result(JobReport *report, const Request *request, bool timed_out) {
    FailureKind kind = report->failure_kind;
    /* Only the daemon's clock makes a timeout; otherwise somebody else sent the signal. */
    if (kind == FAILURE_KIND_COUNT || kind == FAILURE_TIMEOUT)
        kind = timed_out ? FAILURE_TIMEOUT : FAILURE_KIND_COUNT;
    /* A job that was killed while it reported would get a signature made of half the facts. */
    if (!report->is_done && (kind == FAILURE_KIND_COUNT || !(report->is_failure_told || timed_out)))
        return NULL;
    Status failure = kind == FAILURE_TIMEOUT  ? STATUS_TIMEOUT
                     : kind == FAILURE_MEMORY ? STATUS_MEMORY
                                              : STATUS_CRASH;
    Result *result = result_new(report->is_done ? report->status : failure, request->emit);
    fill_details(result->details, report);
    if (request->trace)
        json_object_set(result->details, "trace", report->trace_steps);
    if (request->trace && report->trace_texts)
        result->trace = blob_writer_finish(g_steal_pointer(&report->trace_texts));
    if (!report->is_done)
        add_crash(result, report, kind, request);
    return result;
}

bool job_report_share_out(const JobReport *report, Blob *written, Result *result) {
    size_t used = 0;
    for (size_t i = 0; i < report->artifacts->len; i++) {
        const Announced *artifact = &g_array_index(report->artifacts, Announced, i);
        if (artifact->size > blob_size(written) - used)
            return false;
        /* On the heap, since the cache cannot spare each artifact a descriptor. */
        g_autoptr(Blob) bytes = blob_copy(blob_bytes(written) + used, artifact->size);
        g_autoptr(Problem) fault = file_set_add(&result->artifacts, artifact->name, bytes, NULL);
        if (fault)
            return false;
        used += artifact->size;
    }
    if (result->status != STATUS_OK)
        return true;
    result->output =
        used ? blob_copy_any(blob_bytes(written) + used, blob_size(written) - used) : blob_ref(written);
    return result->output != NULL;
}
