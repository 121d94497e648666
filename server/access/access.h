/* Decides who a request is from, and whether it gets in. Any thread may call these functions. */
#pragma once

#include "schema/problem.h"
#include "server/access/address.h"
#include "server/access/caller.h"

typedef struct Access Access;

/* The settings outlive it, and it outlives every Caller and Owner, whose limits it holds. */
Access *access_open(const Settings *settings, GError **error);
void access_close(Access *access);

/* Reads the tokens again, and logs the outcome. A file with a fault changes nothing. */
void access_reload(Access *access);

Address access_find_client(const Access *access, Address peer, const char *forwarded_for);

typedef struct {
    Address client;
    const char *authorization, *space; /* the headers Authorization and Irmill-Namespace; may be NULL */
} Credentials;

/* Fills in `caller` as far as it is known, also for a refusal. NULL if it has the role. */
Problem *access_admit(Access *access, const Credentials *credentials, Role needed, Caller *caller);

/* Counts a request. 0 if it may go ahead; else the seconds that the caller should wait. */
unsigned access_take_turn(Access *access, const Caller *caller);

/* Why the caller may not do `what`: 401 if a token would help, and else 403. */
Problem *access_refusal(const Caller *caller, const char *what);
