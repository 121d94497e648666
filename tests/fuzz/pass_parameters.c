/* The text between a pass's angle brackets, for a pass with every kind of parameter. */
#include "passes/pass.h"
#include "tests/fuzz/fuzz.h"

static const Pass pass = {
    .name = "sample",
    .parameters = {
        {"block", "NAME", true}, {"strict", NULL, false}, {"hook", "NAME", false}, {"x", NULL, false}}};

static GString *spelled_out(const PassRun *run) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MOST_PASS_PARAMETERS; i++)
        if (run->arguments[i]) {
            g_string_append_printf(text, ";%s%s", pass.parameters[i].name, *run->arguments[i] ? "=" : "");
            g_string_append_uri_escaped(text, run->arguments[i], NULL, false);
        }
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    PassRun run = {.pass = &pass}, again = run;
    g_autofree char *text = fuzz_text(data, size), *fault = pass_parse_arguments(&run, text);
    if (!fault) {
        g_autoptr(GString) spelling = spelled_out(&run);
        g_assert_true(run.arguments[0] && *run.arguments[0]);
        g_assert_null(pass_parse_arguments(&again, spelling->str));
        for (size_t i = 0; i < MOST_PASS_PARAMETERS; i++)
            g_assert_cmpstr(run.arguments[i], ==, again.arguments[i]);
    }
    pass_clear_arguments(&run);
    pass_clear_arguments(&again);
    return 0;
}
