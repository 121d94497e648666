#include "schema/request.h"

static char *key_text(const Request *request) {
    g_autoptr(json_t) json = request_key_fields(request);
    return json_to_text(json);
}

static void assert_json(const Request *request, const char *expected) {
    g_autoptr(json_t) json = request_to_json(request);
    g_autofree char *text = json_to_text(json);
    g_assert_cmpstr(text, ==, expected);
}

static void set_other_than_default(Request *request, const RequestField *field) {
    g_autofree char *file = g_strconcat("a:", digest_of("", 0).hex, NULL);
    const char *value = field->choices ? field->choices[1] : field->type == FIELD_FILES ? file : "1";
    g_assert_null(request_set_from_text(request, field->name, value));
}

static void test_each_field_changes_the_key_or_says_why_not(void) {
    for (size_t i = 0; i < request_field_count; i++) {
        const RequestField *field = &request_fields[i];
        g_autoptr(Request) request = request_new();
        set_other_than_default(request, field);
        g_autoptr(json_t) all = request_to_json(request);
        g_autoptr(json_t) key = request_key_fields(request);
        g_assert_cmpuint(json_object_size(all), ==, 1);
        g_assert_nonnull(json_object_get(all, field->name));
        if (field->why_not_in_key)
            g_assert_true(*field->why_not_in_key && json_object_size(key) == 0);
        else
            g_assert_true(json_equal(key, all));
    }
}

static void test_json_and_copies_keep_every_field(void) {
    g_autoptr(Request) request = request_new();
    for (size_t i = 0; i < request_field_count; i++)
        set_other_than_default(request, &request_fields[i]);
    g_autoptr(json_t) json = request_to_json(request);
    g_autofree char *text = json_to_text(json);
    g_autoptr(Request) copy = request_copy(request);
    g_clear_pointer(&request, request_free);
    g_autoptr(Request) parsed = request_new();
    g_assert_null(request_set_from_json(parsed, json));
    g_assert_cmpuint(json_object_size(json), ==, request_field_count);
    assert_json(copy, text);
    assert_json(parsed, text);
}

static void test_spelling_out_a_default_keeps_the_key(void) {
    g_autoptr(Request) request = request_new();
    const char *const defaults[][2] = {{"emit", "ir"},      {"codegen_opt_level", "2"},
                                       {"name", "<stdin>"}, {"verify_each", "false"},
                                       {"passes", ""},      {"features", ","}};
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        g_assert_null(request_set_from_text(request, defaults[i][0], defaults[i][1]));
    g_autofree char *key = key_text(request);
    g_assert_cmpstr(key, ==, "{}");
}

static void test_features_survive_a_query_and_lists_keep_their_order(void) {
    g_autoptr(Request) request = request_new();
    g_assert_null(request_set_from_text(request, "llvm_args", "-b"));
    g_assert_null(request_set_from_text(request, "llvm_args", "-a"));
    g_assert_null(request_set_from_text(request, "features", " avx2, fma,-sse4a"));
    assert_json(request, "{\"features\":\"+avx2,+fma,-sse4a\",\"llvm_args\":[\"-b\",\"-a\"]}");
}

static void test_refusals_name_the_field(void) {
    const struct {
        const char *json, *code, *field, *hint;
    } cases[] = {
        {"{\"pases\":\"sroa\"}", "unknown_field", "pases", "did you mean 'passes'?"},
        {"{\"emit\":\"ojb\"}", "invalid_value", "emit", "did you mean 'obj'?"},
        {"{\"cpu\":7}", "invalid_value", "cpu", NULL},
        {"{\"cpu\":\"a\\u0000b\"}", "invalid_value", "cpu", NULL},
        {"{\"timeout_ms\":0}", "invalid_value", "timeout_ms", NULL},
        {"{\"timeout_ms\":1.5}", "invalid_value", "timeout_ms", NULL},
        {"{\"verify_each\":\"yes\"}", "invalid_value", "verify_each", NULL},
        {"{\"llvm_args\":[1]}", "invalid_value", "llvm_args", NULL},
        {"[]", "invalid_json", NULL, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Request) request = request_new();
        g_autoptr(json_t) json = json_loads(cases[i].json, JSON_ALLOW_NUL, NULL);
        g_autoptr(Problem) problem = request_set_from_json(request, json);
        g_autoptr(json_t) sent = problem_to_json(problem);
        g_autoptr(Problem) received = problem_from_json(sent, problem->http_status);
        g_assert_cmpuint(received->http_status, ==, 400);
        g_assert_cmpstr(received->code, ==, cases[i].code);
        g_assert_cmpstr(received->field, ==, cases[i].field);
        g_assert_cmpstr(received->hint, ==, cases[i].hint);
    }
}

static void test_a_text_may_fill_its_limit_but_not_pass_it(void) {
    g_autoptr(Request) request = request_new();
    g_autofree char *text = g_strnfill((size_t)request_field_named("cpu")->limit + 1, 'x');
    g_autoptr(Problem) problem = request_set_from_text(request, "cpu", text);
    g_assert_nonnull(problem);
    g_assert_null(request_set_from_text(request, "cpu", text + 1));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/request/key", test_each_field_changes_the_key_or_says_why_not);
    g_test_add_func("/request/round-trip", test_json_and_copies_keep_every_field);
    g_test_add_func("/request/defaults", test_spelling_out_a_default_keeps_the_key);
    g_test_add_func("/request/features-and-lists", test_features_survive_a_query_and_lists_keep_their_order);
    g_test_add_func("/request/refusals", test_refusals_name_the_field);
    g_test_add_func("/request/limit", test_a_text_may_fill_its_limit_but_not_pass_it);
    return g_test_run();
}
