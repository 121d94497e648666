/* What a job sends, up to its crash signature. Each input is read as the channel's bytes, and as a script in
 * which a line is an event: a letter for its type, and then its content. */
#include "server/jobs/job_report.h"
#include "tests/fuzz/fuzz.h"

/* So that the seeds keep their meaning when events get other numbers. */
static const char letters[] = {[EVENT_DIAGNOSTIC] = 'a',     [EVENT_REPORTS] = 'b',
                               [EVENT_TRACE_TEXTS] = 'c',    [EVENT_TRACE_STEPS] = 'd',
                               [EVENT_PROGRESS] = 'e',       [EVENT_REFUSAL] = 'f',
                               [EVENT_DONE] = 'g',           [EVENT_FAILURE_KIND] = 'h',
                               [EVENT_FAILURE_SIGNAL] = 'i', [EVENT_FAILURE_MESSAGE] = 'j',
                               [EVENT_FAILURE_PASS] = 'k',   [EVENT_FAILURE_FUNCTION] = 'l',
                               [EVENT_FAILURE_FRAME] = 'm',  [EVENT_FAILURE_TARGET] = 'n',
                               [EVENT_FAILURE_TOLD] = 'p'};

static uint32_t type_of(char letter) {
    const char *found = memchr(letters, letter, sizeof letters);
    return found ? (uint32_t)(found - letters) : (uint8_t)letter;
}

static GString *events_of_script(const char *script, size_t size) {
    GString *events = g_string_new(NULL);
    for (size_t at = 0, length; at < size; at += length + 2) {
        const char *content = script + at + 1, *end = memchr(content, '\n', size - at - 1);
        length = (size_t)((end ? end : script + size) - content);
        EventHeader header = {type_of(script[at]), (uint32_t)length};
        g_string_append_len(events, (const char *)&header, sizeof header);
        g_string_append_len(events, content, (gssize)length);
    }
    return events;
}

/* The details of the result, or NULL. */
static json_t *receive(const char *bytes, size_t size, size_t piece) {
    g_autoptr(JobReport) report = job_report_new();
    job_report_add_printed(report, PRINTED_STDERR, bytes, size);
    for (size_t at = 0; at < size && job_report_add_events(report, bytes + at, MIN(piece, size - at));)
        at += piece;
    const Problem *refusal = job_report_refusal(report);
    if (refusal)
        return problem_to_json(refusal);
    g_autoptr(Result) result = job_report_result(report, &(Request){.trace = true}, size % 2);
    if (!result)
        return NULL;
    const char *signature = result_crash(result).signature;
    g_assert_true(status_is_failure(result->status) == (signature && *signature));
    return json_incref(result->details);
}

/* How the bytes are cut up on their way makes no difference. */
static void check(const char *bytes, size_t size) {
    g_autoptr(json_t) whole = receive(bytes, size, size), in_pieces = receive(bytes, size, 7);
    g_assert_true(whole ? json_equal(whole, in_pieces) : !in_pieces);
    if (whole)
        fuzz_check_json(whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GString) events = events_of_script((const char *)data, size);
    check(events->str, events->len);
    check((const char *)data, size);
    return 0;
}
