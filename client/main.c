#include "client/connection.h"
#include "client/dropin/dropin.h"
#include "client/report.h"
#include "client/terminal.h"
#include "schema/version.h"
#include "support/nearest.h"

#include <errno.h>
#include <signal.h>

static const Command *const commands[] = {&compile_command, &cc_command,     &dtlto_command, &opt_command,
                                          &llc_command,     &run_command,    &check_command, &reduce_command,
                                          &crashes_command, &replay_command, &diff_command,  &sweep_command,
                                          &info_command,    &stats_command,  &jobs_command};

static void print_usage(FILE *stream) {
    fputs("Usage: irmill COMMAND [OPTION]...\n\n"
          "Compiles LLVM IR on an irmill server: the output of opt and llc, sooner.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`irmill COMMAND --help` describes a command, and `irmill --version` names this release.\n"
          "The server is that of --server or IRMILL_SERVER, else " CONNECTION_DEFAULT_SERVER ".\n\n"
          "Exit status: 0 success; 1 the input is at fault; 2 usage, or a refused request;\n"
          "3 the compiler crashed or ran out of time or memory; 4 no answer from the server;\n"
          "5 a replay failed in another way; 6 a miscompile; 7 a run or a check cannot tell.\n"
          "irmill diff gives 1 for a difference.\n",
          stream);
}

static Outcome start_command(char **arguments) {
    const char *name = arguments[0];
    Nearest nearest = {.typed = name};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i]->run(arguments);
        nearest_consider(&nearest, commands[i]->name);
    }
    char *hint = name[0] == '-'        ? g_strdup("the command comes first, as in `irmill info --server URL`")
                 : strpbrk(name, "./") ? g_strdup("the command comes first, as in `irmill compile FILE`")
                                       : nearest_hint(&nearest);
    return report_problem(problem_with_hint(problem_new(0, "usage", "there is no command '%s'", name), hint));
}

static Outcome dispatch(char **arguments) {
    if (!arguments[0]) {
        print_usage(stderr);
        return OUTCOME_REFUSED;
    }
    /* ccache looks up each word of CCACHE_PREFIX='irmill cc' on PATH. */
    if (g_str_has_suffix(arguments[0], "/cc"))
        return cc_command.run(arguments);
    if (strcmp(arguments[0], "help") == 0 && arguments[1])
        return start_command((char *[]){arguments[1], "--help", NULL});
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, arguments[0]))
        print_usage(stdout);
    else if (g_strv_contains((const char *[]){"version", "--version", NULL}, arguments[0]))
        puts("irmill " IRMILL_VERSION);
    else
        return start_command(arguments);
    return OUTCOME_OK;
}

static Outcome run_by_name(char **arguments) {
    if (!arguments[0])
        return dispatch(arguments);
    if (g_str_equal(basename(arguments[0]), "irmill-cc"))
        return cc_command.run(arguments);
    if (g_str_equal(basename(arguments[0]), "irmill-dtlto"))
        return dtlto_command.run(arguments);
    return dropin_is_named(arguments[0]) ? dropin_run(arguments) : dispatch(arguments + 1);
}

int main(G_GNUC_UNUSED int argc, char **argv) {
    /* Whole lines, so that the messages of a parallel build do not run into each other. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    /* A limit on file size then fails a write like a full disk, and the temporary file is removed. */
    signal(SIGXFSZ, SIG_IGN);
    Outcome outcome = run_by_name(argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        Outcome failure = report_problem(
            problem_new(0, "unwritable", "cannot write standard output: %s", g_strerror(errno)));
        outcome = MAX(outcome, failure);
    }
    return (int)outcome;
}
