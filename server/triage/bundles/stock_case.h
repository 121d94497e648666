/* A case for the stock tools, as reproducer_make finds it. */
#pragma once

#include "schema/stock_tools.h"

typedef enum {
    VERDICT_UNCONFIRMED, /* the jobs that stand in for the script did not fail alike, or could not be run */
    VERDICT_CONFIRMED,   /* they did */
    VERDICT_OURS,        /* there is no stock case, because a part of irmill is guilty */
} Verdict;

/* The ways in which a job can stand in for a tool. Each lays its memory out differently. */
typedef enum {
    WAY_AS_TOOL,    /* on the system's heap, and as a drop-in's job */
    WAY_AS_REQUEST, /* the same, but as an ordinary job, which may start from a primed worker */
    WAY_NEW_WORKER,
    WAY_SCRIBBLED,
    WAY_COUNT
} Way;

typedef enum { SIGHT_NOT_TRIED, SIGHT_ABSENT, SIGHT_SHOWN } Sight;

/* How a miscompile can be shown by running it. Owns what it points to. */
typedef struct {
    json_t *check;    /* the report of a check of the reproducer; NULL if that found none */
    Blob *driver;     /* a module whose entry makes the call and prints its outcome; NULL for a program */
    bool wraps_main;  /* the entry is __wrap_main, since the module has a main */
    char *expected;   /* what the interpreter prints for the two, and their exit status; or NULL, with
                         `why_hidden` */
    char *why_hidden; /* why machine code may not show the difference; NULL if it should */
} Showing;

/* Owns what it points to. */
typedef struct {
    Verdict verdict; /* by the jobs on the system's heap, which the tools have too */
    char *detail;    /* what happened instead, or the guilty part */
    Request *
        request; /* of fields that the tools have, up to the stage that failed, and with the bundle's files */
    Blob *module;
    Sight sights[WAY_COUNT];
    bool is_prepared;       /* the module is as it stood after linking and irmill's passes */
    bool llc_takes_plugins; /* only a recent llc can, so it gets them only where it has to */
    Showing showing;
} Reproducer;

static inline StockTools reproducer_tools(const Reproducer *reproducer) {
    return stock_tools_of(reproducer->request, blob_bytes(reproducer->module), blob_size(reproducer->module));
}

/* The one that reads the module, unless llvm-link does. */
static inline Tool reproducer_first_tool(const Reproducer *reproducer) {
    const StockTools tools = reproducer_tools(reproducer);
    return tools.runs_clang ? TOOL_CLANG : tools.runs_opt ? TOOL_OPT : TOOL_LLC;
}

static inline int reproducer_count(const Reproducer *reproducer, Sight sight) {
    int count = 0;
    for (Way way = 0; way < WAY_COUNT; way++)
        count += reproducer->sights[way] == sight;
    return count;
}

/* Some ways showed the failure, and some did not. */
static inline bool reproducer_is_fickle(const Reproducer *reproducer) {
    return reproducer_count(reproducer, SIGHT_SHOWN) && reproducer_count(reproducer, SIGHT_ABSENT);
}
