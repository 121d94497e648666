/* The search for a smaller case of one fault: the best case so far, and the trials that may replace it.
 * Only the reduction's own thread uses it. Once it has stopped, every trial fails at once. */
#pragma once

#include "server/compile/job.h"
#include "server/triage/module_form.h"

typedef struct {
    size_t lines, bytes; /* bitcode has no lines */
} ModuleSize;

typedef struct Search Search;

typedef struct {
    const Request *request;
    const char *option; /* one more for its llvm_args; may be NULL */
    Blob *module;       /* NULL for the best case's */
    Worker *worker;     /* likewise */
} Trial;

/* What a reduction preserves, such as a crash. A test may run any number of jobs, through search_run. */
typedef struct {
    /* Tries the original, which it may change to a variant that shows the fault. It sets the search's
     * `witness` and `stage` and calls search_allow_time, or else returns why there is nothing to reduce. */
    Problem *(*confirm)(Search *search);

    /* The entry that shows the witness's fault in this case too, or NULL. */
    Entry *(*shows)(Search *search, const Trial *trial);

    /* Adds the test's own members to the reduction's "result", and keeps whatever is to outlast it. */
    void (*conclude)(Search *search, json_t *result);

    /* The names of llvm-reduce's delta passes that cannot help, between commas; or NULL. */
    const char *useless_deltas;
} ReductionTest;

struct Search {
    const Compiler *compiler;
    const ReductionTest *test;
    GRegex *pattern; /* borrowed; NULL unless the test has one */
    json_t *notes;   /* borrowed; an object in which the test keeps what it has learnt */
    Task best;
    Entry *witness; /* of the fault in `best`; NULL until the test has confirmed it */
    Stage stage;    /* in which the fault lies */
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

/* Gives each later job a multiple of the time that the original took. Until then it has the request's limit.
 */
void search_allow_time(Search *search, int64_t original_us);

/* Whether the fault lies in a module that LLVM's tools refuse to read. */
bool search_is_of_invalid_module(const Search *search);

/* Runs a background job, or those of a check, for as long as a trial may. NULL if there is no result;
 * `refusal`, which may be NULL, is then set if the request is at fault, and `fault` if the server is. */
Entry *search_run(Search *search, const Trial *trial, Problem **refusal);

/* The same for a test's confirm, and the best module. Without a result there is always a `problem`. */
Entry *search_run_original(Search *search, const Request *request, Problem **problem);

/* Makes the case the best one, and takes the entry that shows its fault. */
void search_accept(Search *search, const Request *request, Blob *module, Entry *witness);

/* Whether the case passes the test; it is then the best one, unless `keep` is false. */
bool search_try(Search *search, const Request *request, Blob *module, bool keep);

ModuleSize module_size(const Blob *module);
bool module_is_smaller(const Blob *module, const Blob *other);
