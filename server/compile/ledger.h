/* Makes one result of what the jobs of a plan told. It depends on the order in which they are entered, and
 * never on that in which they ended. */
#pragma once

#include "server/storage/entry.h"

typedef struct Ledger Ledger;

typedef enum {
    PARTS_ARE_VARIANTS, /* each is a compile of everything, so what only some of them say names them */
    PARTS_ARE_PIECES,   /* of one compile */
} PartKind;

Ledger *ledger_new(PartKind kind);
void ledger_free(Ledger *ledger);

/* `part` names the part whose work the job did, which may take several; it is NULL for a job of the whole. */
void ledger_enter(Ledger *ledger, const char *part, Entry *entry, bool was_hit);

bool ledger_is_ok(const Ledger *ledger);

/* The status and crash are those of the first job that failed, or else of the first with an error. It has
 * each diagnostic once, all that was printed, the sums of the timings, each report from the first job that
 * has it, and "parts" if there are any. A part's artifacts lie in a folder of its name.
 *
 * `output` counts only if all is ok. NULL, with `problem`, if that and the artifacts pass `output_limit`. */
Result *ledger_result(const Ledger *ledger, Emit kind, Blob *output, size_t output_limit, Problem **problem);

/* Adds the timings of a result to an object of them. */
void ledger_add_timings(json_t *sums, const Result *result);
