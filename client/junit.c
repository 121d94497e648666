#include "client/junit.h"

/* XML has no way to write most control characters, not even as references. */
static void append_text(GString *xml, const char *text) {
    g_autoptr(GString) legal = g_string_new(NULL);
    for (; text && *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        bool is_legal = c == '\n' || c == '\t' || (c >= ' ' && c != 0xfffe && c != 0xffff);
        g_string_append_unichar(legal, is_legal ? c : 0xfffd);
    }
    g_autofree char *escaped = g_markup_escape_text(legal->str, (gssize)legal->len);
    g_string_append(xml, escaped);
}

static void append_attribute(GString *xml, const char *name, const char *value) {
    g_string_append_printf(xml, " %s=\"", name);
    append_text(xml, value);
    g_string_append_c(xml, '"');
}

static void append_case(GString *xml, const char *suite, const json_t *test) {
    const char *element = json_get_text(test, "element");
    g_string_append(xml, "    <testcase");
    append_attribute(xml, "classname", suite);
    append_attribute(xml, "name", json_get_text(test, "name"));
    g_string_append_printf(xml, " time=\"%.3f\">\n      <%s",
                           json_number_value(json_object_get(test, "seconds")),
                           element ? element : "system-out");
    if (element) {
        append_attribute(xml, "type", json_get_text(test, "type"));
        append_attribute(xml, "message", json_get_text(test, "message"));
    }
    g_string_append_c(xml, '>');
    append_text(xml, json_get_text(test, element ? "details" : "message"));
    g_string_append_printf(xml, "</%s>\n    </testcase>\n", element ? element : "system-out");
}

static size_t count_of(const json_t *cases, const char *element) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(cases); i++)
        count += g_strcmp0(json_get_text(json_array_get(cases, i), "element"), element) == 0;
    return count;
}

Blob *junit_document(const char *suite, const json_t *cases) {
    g_autoptr(GString) xml =
        g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite");
    append_attribute(xml, "name", suite);
    g_string_append_printf(xml, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"", json_array_size(cases),
                           count_of(cases, "failure"), count_of(cases, "error"));
    if (count_of(cases, "skipped"))
        g_string_append_printf(xml, " skipped=\"%zu\"", count_of(cases, "skipped"));
    g_string_append(xml, ">\n");
    for (size_t i = 0; i < json_array_size(cases); i++)
        append_case(xml, suite, json_array_get(cases, i));
    g_string_append(xml, "  </testsuite>\n</testsuites>\n");
    return blob_copy(xml->str, xml->len);
}

void junit_set_failure(json_t *test, const char *type, const Result *result) {
    const char *member = result_crash(result).signature ? "crash" : "diagnostics";
    g_autofree char *details = json_dumps(json_object_get(result->details, member), JSON_INDENT(2));
    json_set_text(test, "element", "failure");
    json_set_text(test, "type", type);
    json_set_text(test, "details", details);
}

void junit_set_error(json_t *test, const Problem *problem) {
    json_set_text(test, "element", "error");
    json_set_text(test, "type", problem->code);
    json_set_text(test, "message", problem->message);
}

json_t *junit_case(const char *name, const Result *result, const Problem *problem, gint64 microseconds) {
    json_t *test =
        json_pack("{so sf}", "name", json_text(name), "seconds", (double)microseconds / G_USEC_PER_SEC);
    if (problem) {
        junit_set_error(test, problem);
        return test;
    }
    const char *message =
        status_is_failure(result->status) ? result_crash(result).message : result_first_error(result).message;
    json_set_text(test, "message", message ? message : status_names[result->status]);
    if (result->status != STATUS_OK)
        junit_set_failure(test, status_names[result->status], result);
    return test;
}

json_t *junit_untried_case(const char *name) {
    g_autoptr(Problem) untried = problem_new(0, "no_answer", "not tried, because the server gave no answer");
    json_t *test = json_pack("{so}", "name", json_text(name));
    junit_set_error(test, untried);
    return test;
}
