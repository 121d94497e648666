#include "client/snippet.h"

static void check(const char *source, size_t line, size_t column, const char *text, size_t caret) {
    g_autoptr(Blob) blob = blob_copy(source, strlen(source));
    size_t actual_caret = 0;
    g_autofree char *actual = snippet_at(blob, line, column, &actual_caret);
    g_assert_cmpstr(actual, ==, text);
    g_assert_cmpuint(actual_caret, ==, caret);
}

static void test_lines(void) {
    check("one\ntwo\n", 2, 2, "two", 1);
    check("one\r\ntwo\r\n", 2, 2, "two", 1);
    check("one\rtwo\r", 2, 2, "two", 1);
    check("\uFEFFone\n", 1, 3, "one", 2);
    check("one", 1, 99, "one", 3);
    check("one\n", 2, 1, "", 0);
    check("one\n", 3, 1, NULL, 0);
    check("", 0, 0, NULL, 0);
}

static void test_the_caret_follows_what_is_shown(void) {
    check("a\tb\tX", 1, 5, "a       b       X", 16);
    check("é漢e\u0301X", 1, 9, "é漢e\u0301X", 4);
    check("\033\xff\xc2\x9bX", 1, 5, "<U+001B><FF><U+009B>X", 20);
    check("X\xe6\xbc", 1, 1, "X<E6><BC>", 0);
}

static void test_a_long_line_is_cut_around_the_caret(void) {
    g_autoptr(GString) line = g_string_new(NULL);
    for (int i = 0; i < 2000; i++)
        g_string_append(line, i == 1000 ? "-X" : "漢");
    g_autoptr(Blob) blob = blob_copy(line->str, line->len);
    size_t caret = 0;
    g_autofree char *text = snippet_at(blob, 1, 3002, &caret);
    g_assert_true(g_regex_match_simple("^\\.\\.\\.漢{26}-X漢{20,30}\\.\\.\\.$", text, 0, 0));
    g_assert_cmpuint(caret, ==, 3 + 26 * 2 + 1);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/snippet/lines", test_lines);
    g_test_add_func("/snippet/caret", test_the_caret_follows_what_is_shown);
    g_test_add_func("/snippet/long-line", test_a_long_line_is_cut_around_the_caret);
    return g_test_run();
}
