#include "client/launcher/counts.h"
#include "client/launcher/launch.h"
#include "client/report.h"

static void print_help(void) {
    printf(
        "Usage: irmill cc %s\n\n%s.\n\n"
        "The object is clang's own, byte for byte, and what could not be runs locally. irmill-cc is the "
        "same\n"
        "command in one word. IRMILL_SERVER names the server, IRMILL_VERBOSE=1 says where a command ran and\n"
        "why, and IRMILL_STRICT=1 makes it an error when the server cannot be used.\n\n"
        "Options, in place of a compiler:\n"
        "  --show-stats   Show the hits, the misses and the local runs by reason; --json may follow\n"
        "  --zero-stats   Set them to zero\n\nExamples:\n%s",
        cc_command.operands, cc_command.summary, cc_command.examples);
}

static Outcome run(char **arguments) {
    const char *first = arguments[1];
    if (!first)
        return report_problem(problem_new(0, "usage", "irmill cc needs a compiler and its arguments"));
    bool shows = g_str_equal(first, "--show-stats"),
         as_json = shows && g_strcmp0(arguments[2], "--json") == 0;
    Problem *problem = NULL;
    if (g_str_equal(first, "--help") || g_str_equal(first, "-h"))
        print_help();
    else if (!shows && !g_str_equal(first, "--zero-stats"))
        return launch(arguments + 1);
    else if (arguments[2 + as_json])
        problem = problem_new(0, "usage", "%s does not take '%s'", first, arguments[2 + as_json]);
    else
        problem = shows ? counts_print(as_json) : counts_zero();
    return problem ? report_problem(problem) : OUTCOME_OK;
}

const Command cc_command = {
    .name = "cc",
    .operands = "COMPILER [ARGUMENT]...",
    .summary = "Run clang's front end here, and its optimiser and code generator on the server",
    .examples =
        "  irmill cc clang-22 -O2 -c a.c -o a.o\n  CCACHE_PREFIX=irmill-cc make CC='ccache clang-22'\n"
        "  irmill cc --show-stats\n",
    .run = run,
};
