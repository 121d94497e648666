/* Two runs of one call, which get the same inputs. The source's comes first; the target's must refine it. */
#pragma once

#include "server/worker/check/made_up.h"
#include "server/worker/check/rival.h"

typedef struct {
    char *message, *expected, *got; /* of the first difference, if there is one */
    bool is_uncertain;              /* something differed that might rightly do so */
} Finding;

typedef struct {
    Machine *source, *target;
    const Rival *rival;       /* in place of the target */
    const Function *function; /* the source's */
    Try try;
    bool may_alias; /* whether two arguments may point into one buffer */

    GHashTable
        *given[2]; /* for each machine, from the number of a buffer or the address of a page to its object */
    bool used_made_up_input, has_guessed_effects /* an undefined function might have written to memory */;

    GHashTable *callees; /* what undefined_calls.c knows of the source's declarations */
    GArray *calls;
    unsigned calls_matched;

    Finding finding;
} Trial;

static inline uint64_t trial_seed(const Trial *trial, const char *name) {
    return seed_with(trial->try.number, g_str_hash(name));
}

/* Takes the three texts. Only the first difference is kept. */
static inline void trial_note_difference(Trial *trial, char *message, char *expected, char *got) {
    if (!trial->finding.message) {
        trial->finding = (Finding){message, expected, got, false};
        return;
    }
    g_free(message);
    g_free(expected);
    g_free(got);
}
