/* A case for stock opt and llc, as reproducer_make finds it. */
#pragma once

#include "schema/request.h"

typedef enum {
    VERDICT_UNCONFIRMED, /* the jobs that stand in for the script did not fail alike, or could not be run */
    VERDICT_CONFIRMED,   /* they did */
    VERDICT_OURS,        /* there is no stock case, because a part of irmill is guilty */
} Verdict;

/* Owns what it points to. */
typedef struct {
    Verdict verdict;
    char *detail;     /* what happened instead, or the guilty part */
    Request *request; /* of fields that opt and llc have, and up to the stage that failed */
    bool runs_opt;    /* else it is llc's alone */
    Blob *module;
    bool
        depends_on_heap; /* one heap gave the crash and the other did not; the verdict is the system heap's */
    bool is_prepared;    /* the module is as it stood after linking and irmill's passes */
} Reproducer;
