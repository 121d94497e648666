#include "schema/history.h"

/* A letter for each release from 14 on, newest first in the rows: Bug, Clean, Other failure, Unreadable. */
static void check(const char *letters, const char *expected) {
    g_autoptr(json_t) rows = json_array();
    for (int i = 0; letters[i]; i++) {
        g_autofree char *name = g_strdup_printf("%d", 14 + i);
        const char *finding = finding_names[strcspn("BCOU", (char[]){letters[i], 0})];
        json_array_insert_new(
            rows, 0, json_pack("{ss ss ss}", "llvm", name, "llvm_version", name, "finding", finding));
    }
    g_autoptr(json_t) bounds = history_bounds(rows);
    g_autofree char *actual = g_strjoin(
        "/", json_text_or_empty(bounds, "absent_from"), json_text_or_empty(bounds, "first_with_bug"),
        json_text_or_empty(bounds, "last_with_bug"), json_text_or_empty(bounds, "mended_in"), NULL);
    g_assert_cmpstr(actual, ==, expected);
}

static void test_bounds(void) {
    check("CCBBCC", "15/16/17/18");
    check("CUBUC", "14/16/16/18");
    check("UBU", "/15/15/");
    check("BCB", "/14/16/");
    check("BCO", "/14/14/");
    check("BOC", "/14/14/16");
    check("CCO", "///");
}

static void check_refusal(const char *code, const char *message, Finding expected) {
    g_autoptr(Problem) refusal = problem_new(400, code, "%s", message);
    g_assert_cmpint(finding_of(NULL, refusal, false), ==, expected);
}

static void test_findings(void) {
    check_refusal("x", "unknown pass name 'a'", FINDING_NO_SUCH_PASS);
    check_refusal("x", "unknown function pass 'a<b>'", FINDING_NO_SUCH_PASS);
    check_refusal("x", "invalid InstCombine pass parameter 'b'", FINDING_NO_SUCH_PASS);
    check_refusal("x", "run-pass a is not registered.", FINDING_NO_SUCH_PASS);
    check_refusal("x", "\"a\" pass is not registered.", FINDING_NO_SUCH_PASS);
    check_refusal("x", "unknown CPU 'sm_1'", FINDING_REJECTED);
    check_refusal("bad_plugin", "it is for LLVM 19", FINDING_PLUGIN_UNFIT);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/history/bounds", test_bounds);
    g_test_add_func("/history/findings", test_findings);
    return g_test_run();
}
