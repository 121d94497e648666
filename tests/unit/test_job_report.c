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

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/job_report/many_rows", test_many_rows);
    g_test_add_func("/job_report/swelling_rows", test_swelling_rows);
    return g_test_run();
}
