/* The search for a smaller case of one crash: the best case so far, and the trials that may replace it.
 * Only the reduction's own thread uses it. Once it has stopped, every trial fails at once. */
#pragma once

#include "server/compile/job.h"
#include "server/triage/bundles/reproducer.h"

typedef struct {
    size_t lines, bytes; /* bitcode has no lines */
} ModuleSize;

typedef struct Search Search;

struct Search {
    const Compiler *compiler;
    Task best;
    Entry *crash;   /* what `best` gives; NULL until search_confirm */
    Problem *fault; /* why a trial could not be run, which stops the search: it must not pass for a verdict */
    int stop_fd;    /* borrowed; readable once the search must stop */
    int64_t tests, trial_ms;
    const char *phase;
    void (*on_progress)(const Search *search, void *data);
    void *data;
};

void search_clear(Search *search);
bool search_has_stopped(const Search *search);
void search_enter_phase(Search *search, const char *phase);

/* How many of the best request's variants the owner may run. */
int search_variant_count(const Search *search);

/* Runs the original, and its variants if need be. NULL if it crashes in a way that can be reduced, and else
 * why not. */
Problem *search_confirm(Search *search);

/* A member of the best case's "crash", or NULL. */
const char *search_crash_text(const Search *search, const char *member);

typedef struct {
    const Request *request;
    const char *option; /* one more for its llvm_args; may be NULL */
    Blob *module;       /* NULL for the best case's */
    Worker *worker;     /* likewise */
} Trial;

/* Runs a background job, for as long as a trial may. NULL if there is no result; `refusal`, which may be
 * NULL, is then set if the request is at fault, and `fault` if the server is. */
Entry *search_run(Search *search, const Trial *trial, Problem **refusal);
const char *search_first_error(const Entry *entry);
bool search_is_same_crash(const Search *search, const Entry *entry);

/* Whether the case gives the same signature; it is then the best one, unless `keep` is false. */
bool search_try(Search *search, const Request *request, Blob *module, bool keep);

ModuleSize module_size(const Blob *module);
bool module_is_smaller(const Blob *module, const Blob *other);
