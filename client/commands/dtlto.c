#include "client/batch.h"
#include "client/options.h"
#include "client/thinlto/distributor.h"

enum { DEFAULT_JOBS = 32 };

static Outcome run(char **arguments) {
    int jobs = DEFAULT_JOBS;
    gboolean is_quiet = false;
    const GOptionEntry flags[] = {
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &jobs, "Keep so many back ends on the server at once (32)", "N"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &is_quiet,
         "Do not warn that the binary may differ from lld's own", NULL},
        {0}};
    g_auto(Options) options = {0};
    Outcome outcome;
    if (!options_parse(&dtlto_command, arguments, flags, NULL, &options, &outcome))
        return outcome;
    if (jobs < 1 || jobs > BATCH_MOST_THREADS)
        return options_fail(&options,
                            problem_new(0, "usage", "--jobs must be from 1 to %d", BATCH_MOST_THREADS));
    if (!options.operands || options.operands[1])
        return options_fail(
            &options,
            problem_with_hint(
                problem_new(0, "usage", "irmill-dtlto needs the one file of jobs that lld writes"),
                g_strdup(
                    "link with clang -flto=thin -fuse-ld=lld -fthinlto-distributor=$(which irmill-dtlto)")));
    connection_prepare_for_build(options.connection);
    return distribute(options.connection, options.operands[0], (unsigned)jobs, !is_quiet);
}

const Command dtlto_command = {
    .name = "dtlto",
    .operands = "FILE",
    .summary = "Run the back ends of a ThinLTO link on the server, as lld's distributor irmill-dtlto",
    .examples = "  clang-22 -flto=thin -fuse-ld=lld -fthinlto-distributor=$(which irmill-dtlto) a.o b.o\n",
    .run = run,
};
