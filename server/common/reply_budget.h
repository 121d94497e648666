/* Counts the memory that replies hold until they are read: in all, for each caller, and for all public
 * callers together. What several replies hold counts once. Any thread may call these functions.
 *
 * A count that stands at nothing takes one reply of any size, so that none is refused for ever.
 *
 * The files that jobs hold are counted in the same way, in a budget of their own. */
#pragma once

#include "schema/problem.h"

#include <stdint.h>

typedef struct ReplyBudget ReplyBudget;

/* So much is not counted, since --max-connections bounds it. */
enum { LARGEST_FREE_REPLY = 64 * 1024 };

ReplyBudget *reply_budget_new(int64_t limit);
void reply_budget_free(ReplyBudget *budget);

typedef struct {
    int64_t bytes, refusals;
} ReplyBudgetStats;

ReplyBudgetStats reply_budget_stats(ReplyBudget *budget);

/* What one reply holds. Its owner sets the first three members, and leaves the others zero. */
typedef struct {
    ReplyBudget *budget;
    const char *caller; /* borrowed */
    bool is_public;
    const void *held;
    enum { CLAIM_GRANTED, CLAIM_PAST_BUDGET, CLAIM_PAST_SHARE } outcome; /* of the last call */
} Claim;

/* Each replaces what the claim held, and leaves it with nothing if it returns false. claim_share is for an
 * object that other replies may hold too. A NULL claim is granted anything. */
bool claim_reserve(Claim *claim, size_t bytes);
bool claim_share(Claim *claim, const void *object, size_t bytes);

void claim_release(Claim *claim);

/* Why the last call returned false. NULL if it did not. */
Problem *claim_refusal(const Claim *claim);
