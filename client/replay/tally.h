/* Runs one case again, in every way that may show its crash, and counts what came of it. */
#pragma once

#include "client/crash_case.h"

typedef struct {
    int runs, same, other;
    bool lacks_new_worker; /* the server would not start one for this caller */
    char *doubt;           /* why a check of a miscompile could not tell, or NULL */
    json_t *outputs;       /* the set of their digests */
    Result *telling;       /* one with the same crash; or else with another failure; or else any */
    Heap heap;             /* that it ran on */
} Tally;

void tally_clear(Tally *tally);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tally, tally_clear)

/* Clears the tally first. `request` stands in for the case's. With `runs` of 0 there is one run, which starts
 * in the warm worker. */
Problem *tally_run(Connection *connection, const CrashCase *crash_case, const Request *request, int runs,
                   Tally *tally) G_GNUC_WARN_UNUSED_RESULT;

/* Every run succeeded, with the same output, and left no doubt. */
bool tally_is_clean(const Tally *tally);
