/* The client's commands. Each lives in a file of commands/ and has a row in main.c's table. */
#pragma once

/* Kept forever. Of several outcomes, the largest is the exit status. */
typedef enum {
    OUTCOME_OK = 0,
    OUTCOME_BAD_INPUT = 1,
    OUTCOME_DIFFERENT = 1, /* of irmill diff, as of diff */
    OUTCOME_REFUSED = 2,   /* also a mistake on the command line */
    OUTCOME_COMPILER_FAILED = 3,
    OUTCOME_NO_ANSWER = 4,
    OUTCOME_OTHER_FAILURE = 5, /* a replay failed, but not as it did before */
    OUTCOME_MISCOMPILE = 6,
    OUTCOME_INCONCLUSIVE = 7,
} Outcome;

typedef struct {
    const char *name;
    const char *operands; /* as in a usage line; NULL if it takes none */
    const char *summary;
    const char *examples;
    unsigned actions;                 /* such as FOR_CHECK, whose request fields it has flags for too */
    Outcome (*run)(char **arguments); /* NULL-terminated, and starting with the command's name */
} Command;

extern const Command compile_command, cc_command, dtlto_command, opt_command, llc_command, run_command,
    check_command, reduce_command, crashes_command, replay_command, diff_command, sweep_command, info_command,
    stats_command, jobs_command;
