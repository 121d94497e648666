#include "server/triage/pipeline_text.h"

static void check_range(const char *text, size_t first, size_t end, const char *expected) {
    g_autoptr(PipelineText) pipeline = pipeline_text_parse(text);
    g_autofree char *printed = pipeline_text_print_range(pipeline, first, end);
    g_assert_cmpstr(printed, ==, expected);
}

static void test_subsets(void) {
    const char *text = "a,function<x>(b<y;z>,loop(c,d),e),cgscc(),function(f)\n";
    check_range(text, 0, 6, "a,function<x>(b<y;z>,loop(c,d),e),function(f)");
    check_range(text, 3, 4, "function<x>(loop(d))");
    check_range(text, 4, 99, "function<x>(e),function(f)");
    check_range(text, 2, 2, NULL);

    g_autoptr(PipelineText) pipeline = pipeline_text_parse(text);
    g_assert_cmpuint(pipeline_text_leaf_count(pipeline), ==, 6);
    g_assert_cmpstr(pipeline_text_leaf(pipeline, 1), ==, "b<y;z>");
}

static void test_malformed(void) {
    static const char *const texts[] = {"", "a,", ",a", "a(b", "a)", ")", "a(b))", "(a)", "a(b)c", "a(b,)"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_null(pipeline_text_parse(texts[i]));
}

static void test_depth(void) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < 200000; i++)
        g_string_append(text, "f(");
    g_string_append(text, "a");
    for (int i = 0; i < 200000; i++)
        g_string_append(text, ")");
    check_range(text->str, 0, 1, text->str);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pipeline_text/subsets", test_subsets);
    g_test_add_func("/pipeline_text/malformed", test_malformed);
    g_test_add_func("/pipeline_text/depth", test_depth);
    return g_test_run();
}
