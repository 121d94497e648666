/* Turns a crash record into a case for stock opt and llc, which have neither irmill's passes nor its device
 * libraries. */
#pragma once

#include "server/service.h"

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

/* Blocks for as long as its jobs take; `owner` and `cancel_fd` are theirs. NULL, or why the server could not
 * run one. */
Problem *reproducer_make(const Service *service, const Owner *owner, const CrashRecord *record, int cancel_fd,
                         Reproducer *reproducer);
void reproducer_clear(Reproducer *reproducer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reproducer, reproducer_clear)

bool module_is_bitcode(const Blob *module);
