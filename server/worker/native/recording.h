/* What went into one run of the interpreter from outside, so that machine code can be given the same. */
#pragma once

#include "server/worker/check/rival.h"

typedef struct {
    const Function *callee;
    Cell *arguments, *answer; /* the former without those after the dots */
    bool is_optional;         /* the code generator may drop, merge or move it */
} OutsideCall;

typedef struct {
    const Function *function; /* NULL if the run ended before it began */
    Cell *arguments;
    GArray *calls;
    GHashTable *first_contents; /* from an object's id to a copy of it, as it was given */
    char *why_not;              /* if it cannot be repeated */
} Recording;

/* Its hooks fill the recording, which is their `user`. It has no judge yet. */
Rival recording_start(Recording *recording);

/* Readies it for the next run. */
void recording_forget(Recording *recording);
void recording_end(Recording *recording);
