/* A response file, whose words are then the command line of opt and of llc. */
#include "client/dropin/invocation.h"
#include "client/dropin/response_files.h"
#include "tests/fuzz/fuzz.h"

static bool exists(const char *path) {
    return *path == 'f';
}

static void parse(Tool tool, char *const *words) {
    g_auto(Invocation) invocation = {0};
    g_autoptr(Problem) problem = invocation_parse(tool, words, exists, &invocation);
    if (problem) {
        fuzz_check_problem(problem);
        return;
    }
    fuzz_check_request(invocation.request);
    /* Only -o can make the input the output. */
    g_autofree char *output = invocation_output_path(&invocation, NULL);
    g_assert_true(invocation.output || g_str_equal(output, "-") || !g_str_equal(output, invocation.input));
}

static void check_that_escaping_keeps(char *const *words) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (char *const *word = words; *word; word++) {
        for (const char *c = *word; *c; c++)
            g_string_append_len(text, (char[]){'\\', *c}, 2);
        g_string_append(text, "\r\n");
    }
    g_auto(GStrv) again = response_file_split(text->str, text->len);
    g_assert_cmpstrv(words, again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_auto(GStrv) words = response_file_split((const char *)data, strnlen((const char *)data, size));
    check_that_escaping_keeps(words);
    parse(TOOL_OPT, words);
    parse(TOOL_LLC, words);
    return 0;
}
