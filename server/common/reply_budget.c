#include "server/common/reply_budget.h"

#include "server/common/lock.h"

/* The parts of the budget that may be held. */
enum { CALLER_DIVISOR = 2, PUBLIC_CALLER_DIVISOR = 8, ALL_PUBLIC_DIVISOR = 2 };

typedef struct {
    size_t bytes, claims;
} Holding;

typedef struct {
    GHashTable *holdings; /* by object */
    size_t bytes;
} Account;

struct ReplyBudget {
    size_t limit;

    GMutex lock; /* guards all below */
    Account *all, *all_public;
    GHashTable *callers; /* from name to Account, for those who hold anything */
    int64_t refusals;
};

static Account *new_account(void) {
    Account *account = g_new0(Account, 1);
    account->holdings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return account;
}

static void free_account(void *account) {
    g_hash_table_unref(((Account *)account)->holdings);
    g_free(account);
}

static bool has_room(const Account *account, const void *object, size_t bytes, size_t limit) {
    return !account || !account->bytes || account->bytes + bytes <= limit ||
           g_hash_table_contains(account->holdings, object);
}

static void charge(Account *account, const void *object, size_t bytes) {
    Holding *holding = g_hash_table_lookup(account->holdings, object);
    if (!holding) {
        holding = g_new(Holding, 1);
        *holding = (Holding){.bytes = bytes};
        g_hash_table_insert(account->holdings, (void *)object, holding);
        account->bytes += bytes;
    }
    holding->claims++;
}

static void discharge(Account *account, const void *object) {
    Holding *holding = g_hash_table_lookup(account->holdings, object);
    if (--holding->claims)
        return;
    account->bytes -= holding->bytes;
    g_hash_table_remove(account->holdings, object);
}

ReplyBudget *reply_budget_new(int64_t limit) {
    ReplyBudget *budget = g_new(ReplyBudget, 1);
    *budget = (ReplyBudget){.limit = (size_t)limit,
                            .all = new_account(),
                            .all_public = new_account(),
                            .callers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_account)};
    g_mutex_init(&budget->lock);
    return budget;
}

void reply_budget_free(ReplyBudget *budget) {
    free_account(budget->all);
    free_account(budget->all_public);
    g_hash_table_unref(budget->callers);
    g_mutex_clear(&budget->lock);
    g_free(budget);
}

ReplyBudgetStats reply_budget_stats(ReplyBudget *budget) {
    LOCK_UNTIL_RETURN(&budget->lock);
    return (ReplyBudgetStats){(int64_t)budget->all->bytes, budget->refusals};
}

/* The lock is held, here and in `take`. */
static void give_back(Claim *claim) {
    ReplyBudget *budget = claim->budget;
    const void *object = g_steal_pointer(&claim->held);
    if (!object)
        return;
    Account *own = g_hash_table_lookup(budget->callers, claim->caller);
    discharge(own, object);
    discharge(budget->all, object);
    if (claim->is_public)
        discharge(budget->all_public, object);
    if (!own->bytes)
        g_hash_table_remove(budget->callers, claim->caller);
}

static void take(Claim *claim, const void *object, size_t bytes) {
    ReplyBudget *budget = claim->budget;
    Account *own = g_hash_table_lookup(budget->callers, claim->caller);
    if (!has_room(own, object, bytes,
                  budget->limit / (claim->is_public ? PUBLIC_CALLER_DIVISOR : CALLER_DIVISOR)))
        claim->outcome = CLAIM_PAST_SHARE;
    else if (!has_room(budget->all, object, bytes, budget->limit) ||
             (claim->is_public &&
              !has_room(budget->all_public, object, bytes, budget->limit / ALL_PUBLIC_DIVISOR)))
        claim->outcome = CLAIM_PAST_BUDGET;
    if (claim->outcome != CLAIM_GRANTED) {
        budget->refusals++;
        return;
    }
    if (!own) {
        own = new_account();
        g_hash_table_insert(budget->callers, g_strdup(claim->caller), own);
    }
    charge(own, object, bytes);
    charge(budget->all, object, bytes);
    if (claim->is_public)
        charge(budget->all_public, object, bytes);
    claim->held = object;
}

bool claim_share(Claim *claim, const void *object, size_t bytes) {
    if (!claim)
        return true;
    claim->outcome = CLAIM_GRANTED;
    bool counts = bytes > LARGEST_FREE_REPLY;
    if (!counts && !claim->held)
        return true;
    LOCK_UNTIL_RETURN(&claim->budget->lock);
    give_back(claim);
    if (counts)
        take(claim, object, bytes);
    return claim->outcome == CLAIM_GRANTED;
}

bool claim_reserve(Claim *claim, size_t bytes) {
    return claim_share(claim, claim, bytes);
}

void claim_release(Claim *claim) {
    claim_reserve(claim, 0);
}

Problem *claim_refusal(const Claim *claim) {
    if (claim->outcome == CLAIM_GRANTED)
        return NULL;
    const char *message = claim->outcome == CLAIM_PAST_SHARE
                              ? "your unread replies take up your share of the server's memory for replies"
                              : "unread replies take up the server's memory for replies";
    return problem_with_hint(
        problem_new(503, "overloaded", "%s", message),
        g_strdup("try again once they are read; the server's operator can raise --reply-budget"));
}
