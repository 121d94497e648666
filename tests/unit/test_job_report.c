#include "schema/trace_format.h"
#include "server/jobs/job_report.h"

static void send_event(JobReport *report, EventType type, const char *bytes, size_t size) {
    job_report_add_events(report, (const char *)&(EventHeader){type, (uint32_t)size}, sizeof(EventHeader));
    job_report_add_events(report, bytes, size);
}

static JobReport *report_with_rows(const char *row, size_t count) {
    g_autoptr(GString) text = g_string_new("{\"rows\":[");
    for (size_t i = 0; i < count; i++)
        g_string_append_c(g_string_append(text, row), i + 1 < count ? ',' : ']');
    g_string_append_c(text, '}');
    JobReport *report = job_report_new();
    for (size_t at = 0; at < text->len; at += LARGEST_EVENT)
        send_event(report, EVENT_REPORTS, text->str + at, MIN(text->len - at, LARGEST_EVENT));
    send_event(report, EVENT_DONE, "ok", strlen("ok"));
    return report;
}

static void test_many_rows(void) {
    g_autoptr(JobReport) report = report_with_rows("{\"name\":\"f\",\"line\":3}", 200000);
    g_assert_null(job_report_refusal(report));
    g_autoptr(Result) result = job_report_result(report, &(Request){0}, false);
    g_assert_cmpuint(json_array_size(json_object_get(json_object_get(result->details, "reports"), "rows")),
                     ==, 200000);
}

static void test_swelling_rows(void) {
    g_autoptr(JobReport) report = report_with_rows("{}", LARGEST_REPORTS / 4);
    g_assert_cmpstr(job_report_refusal(report)->code, ==, "output_too_large");
}

static void test_a_trace_of_long_names(void) {
    struct {
        EventHeader header;
        TraceStep step;
        char name[LONGEST_TRACE_NAME];
    } event = {{EVENT_TRACE_STEPS, sizeof event - sizeof event.header}, {.sizes = {LONGEST_TRACE_NAME}}, {0}};
    memset(event.name, 'x', sizeof event.name);
    g_autoptr(JobReport) report = job_report_new();
    size_t taken = 0;
    while (job_report_add_events(report, (const char *)&event, sizeof event))
        taken++;
    g_assert_cmpuint(taken, ==, LARGEST_TRACE_LIST / event.header.size);
}

static Result *result_after(size_t events, bool timed_out) {
    static const struct {
        EventType type;
        const char *text;
    } crash[] = {{EVENT_FAILURE_KIND, "signal"},
                 {EVENT_FAILURE_SIGNAL, "SEGV"},
                 {EVENT_FAILURE_FRAME, "llvm::visit"},
                 {EVENT_FAILURE_TOLD, ""}};
    g_autoptr(JobReport) report = job_report_new();
    for (size_t i = 0; i < events; i++)
        send_event(report, crash[i].type, crash[i].text, strlen(crash[i].text));
    return job_report_result(report, &(Request){0}, timed_out);
}

static void test_a_crash_that_is_cut_short_is_no_result(void) {
    for (size_t events = 0; events < 4; events++)
        g_assert_null(result_after(events, false));
    g_autoptr(Result) whole = result_after(4, false);
    g_assert_cmpint(whole->status, ==, STATUS_CRASH);
    g_autoptr(Result) stuck_while_telling = result_after(2, true);
    g_assert_cmpint(stuck_while_telling->status, ==, STATUS_CRASH);
}

static bool is_believed(const char *code) {
    g_autofree char *text = g_strdup_printf("{\"error\":{\"code\":\"%s\",\"message\":\"no\"}}", code);
    g_autoptr(JobReport) report = job_report_new();
    send_event(report, EVENT_REFUSAL, text, strlen(text));
    return job_report_refusal(report) != NULL;
}

static void test_only_listed_refusals_are_believed(void) {
    g_assert_true(is_believed("unknown_cpu"));
    g_assert_false(is_believed("cancelled"));
    g_assert_false(is_believed("job_lost"));
    g_assert_false(is_believed("shutting_down"));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/job_report/many_rows", test_many_rows);
    g_test_add_func("/job_report/swelling_rows", test_swelling_rows);
    g_test_add_func("/job_report/long_names", test_a_trace_of_long_names);
    g_test_add_func("/job_report/cut_short", test_a_crash_that_is_cut_short_is_no_result);
    g_test_add_func("/job_report/refusals", test_only_listed_refusals_are_believed);
    return g_test_run();
}
