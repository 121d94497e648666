#include "client/batch.h"
#include "client/report.h"
#include "client/thinlto/distributor.h"

enum { DEFAULT_JOBS = 32 };

static Outcome run(char **arguments) {
    int jobs = DEFAULT_JOBS;
    const GOptionEntry flags[] = {
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &jobs, "Keep so many back ends on the server at once (32)", "N"},
        {0}};
    g_autoptr(GOptionContext) context = g_option_context_new(dtlto_command.operands);
    g_autofree char *examples = g_strconcat("Examples:\n", dtlto_command.examples, NULL);
    g_set_prgname("irmill dtlto");
    g_option_context_set_summary(context, dtlto_command.summary);
    g_option_context_set_description(context, examples);
    g_option_context_add_main_entries(context, flags, NULL);
    g_auto(GStrv) operands = g_strdupv(arguments);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &operands, &error))
        return report_problem(problem_new(0, "usage", "%s", error->message));
    if (jobs < 1 || jobs > BATCH_MOST_THREADS)
        return report_problem(problem_new(0, "usage", "--jobs must be from 1 to %d", BATCH_MOST_THREADS));
    if (g_strv_length(operands) != 2)
        return report_problem(problem_with_hint(
            problem_new(0, "usage", "irmill-dtlto needs the one file of jobs that lld writes"),
            g_strdup("link with clang -flto=thin -fuse-ld=lld -fthinlto-distributor=$(which irmill-dtlto)")));
    return distribute(operands[1], (unsigned)jobs);
}

const Command dtlto_command = {
    .name = "dtlto",
    .operands = "FILE",
    .summary = "Run the back ends of a ThinLTO link on the server, as lld's distributor irmill-dtlto",
    .examples = "  clang-22 -flto=thin -fuse-ld=lld -fthinlto-distributor=$(which irmill-dtlto) a.o b.o\n",
    .run = run,
};
