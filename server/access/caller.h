/* Who sent a request, and what that entitles it to. These types own nothing, and are copied by assignment. */
#pragma once

#include "schema/request.h"
#include "server/common/names.h"
#include "server/common/settings.h"

/* Each may do all that the later ones may. The first is zero, so a route that names no role is closed. */
typedef enum {
    ROLE_ADMIN,
    ROLE_COMPILE,
    ROLE_ANONYMOUS, /* without a token, on a public server */
    ROLE_STRANGER,  /* not let in, or not asked who it is */
} Role;

extern const char *const role_names[];

/* Whom jobs and rate limits are counted against. */
typedef struct {
    char name[LONGEST_NAMESPACE + 1]; /* a token's, or '@' and a network */
    int64_t jobs;                     /* that may run at once */
    const Settings *limits;           /* the server's settings, as they apply to this owner */
    bool is_public;                   /* anonymous, on a public server */
    bool has_machine_code;            /* by its token or its address; the settings can still forbid it */
} Owner;

#define MACHINE_CODE_RIGHT "machine-code"

bool owner_may_run_machine_code(const Owner *owner);

/* NULL, or the 403 if the request brings machine code that the owner may not run. */
Problem *owner_check_request(const Owner *owner, const Request *request);

typedef struct {
    Role role;
    bool has_token;
    Owner owner;
    char space[LONGEST_NAMESPACE + 1];
    bool shares_space; /* others store things there too */
} Caller;

#define ANONYMOUS_NAME "anonymous"

bool caller_has_role(const Caller *caller, Role role);

/* Whether it may delete whatever is in its namespace. */
bool caller_may_delete(const Caller *caller);

/* The token's name; without a token, the namespace that all such callers have in common. */
const char *caller_name(const Caller *caller);

/* For tokens and namespaces. */
bool name_is_valid(const char *name);
#define NAME_RULE "1 to 63 letters, digits, '.', '-' and '_'"
