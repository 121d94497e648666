#include "schema/file_set.h"

static void test_spellings_of_a_name_are_one(void) {
    const char *const cases[][2] = {
        {"a", "a"},       {"./a//b/", "a/b"},          {"a/../b", "b"},       {"a/b/../../c", "c"},
        {"../a", "../a"}, {"../../a/../b", "../../b"}, {"a/../../b", "../b"}, {"/../a/./b", "/a/b"},
        {"/a/..", "/"},   {"../a/..", ".."},           {"..a/.b", "..a/.b"},  {".", ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *normal = file_name_normal(cases[i][0]);
        g_assert_cmpstr(normal, ==, cases[i][1]);
    }
}

static void test_a_set_is_sorted_and_finds_any_spelling(void) {
    g_autoptr(json_t) given = json_pack("{s{ss}s{ss}s{ss}}", "b", "text", "hi", "./a", "base64",
                                        "aGk=", "x/../b", "sha256", digest_of("hi", 2).hex);
    g_auto(FileSet) set = {0};
    g_assert_null(file_set_add_json(&set, given));
    g_auto(FileSet) copy = file_set_copy(&set);
    g_assert_cmpuint(copy.count, ==, 2);
    g_assert_true(file_set_find(&copy, "./a") == &copy.items[0]);
    g_assert_cmpstr(copy.items[0].digest.hex, ==, copy.items[1].digest.hex);
    g_assert_cmpuint(file_set_size(&copy), ==, 4);
    g_assert_null(file_set_find(&copy, "c"));
}

static void test_refusals_name_the_cause(void) {
    const char *const cases[][2] = {{"{\"\":{\"text\":\"\"}}", "is empty"},
                                    {"{\"a/..\":{\"text\":\"\"}}", "folder"},
                                    {"{\"a\\nb\":{\"text\":\"\"}}", "control character"},
                                    {"{\"a\":\"text\"}", "one member"},
                                    {"{\"a\":{\"text\":\"\",\"base64\":\"\"}}", "one member"},
                                    {"{\"a\":{\"sha256\":\"00\"}}", "64 hex digits"},
                                    {"{\"a\":{\"text\":\"1\"},\"./a\":{\"text\":\"2\"}}", "given twice"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) given = json_loads(cases[i][0], 0, NULL);
        g_auto(FileSet) set = {0};
        g_autoptr(Problem) problem = file_set_add_json(&set, given);
        g_assert_nonnull(strstr(problem->message, cases[i][1]));
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/file_set/spellings", test_spellings_of_a_name_are_one);
    g_test_add_func("/file_set/sorted", test_a_set_is_sorted_and_finds_any_spelling);
    g_test_add_func("/file_set/refusals", test_refusals_name_the_cause);
    return g_test_run();
}
