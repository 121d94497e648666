#include "client/launcher/launch.h"
#include "client/report.h"

static Outcome run(char **arguments) {
    if (!arguments[1])
        return report_problem(problem_new(0, "usage", "irmill cc needs a compiler and its arguments"));
    if (strcmp(arguments[1], "--help") != 0 && strcmp(arguments[1], "-h") != 0)
        return launch(arguments + 1);
    printf("Usage: irmill cc %s\n\n%s.\n\n"
           "The object is clang's own, byte for byte. What is not known to be safe runs locally.\n"
           "IRMILL_SERVER names the server, IRMILL_VERBOSE=1 says where a command ran and why, and\n"
           "IRMILL_FALLBACK=0 makes it an error when the server does not answer.\n\nExamples:\n%s",
           cc_command.operands, cc_command.summary, cc_command.examples);
    return OUTCOME_OK;
}

const Command cc_command = {
    .name = "cc",
    .operands = "COMPILER [ARGUMENT]...",
    .summary = "Run clang's front end here, and its optimiser and code generator on the server",
    .examples = "  irmill cc clang-22 -O2 -c a.c -o a.o\n  make CC='irmill cc clang-22'\n",
    .run = run,
};
