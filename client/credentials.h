/* What the client shows to a server, and what it checks the server by. It all comes from the environment and
 * from files, since a command line is open to every user of the machine. */
#pragma once

#include "schema/problem.h"

/* Owns its texts, any of which may be NULL. */
typedef struct {
    char *token, *space, *ca_file;
} Credentials;

/* `credentials` starts as all zero, and the caller clears it even after a problem. */
Problem *credentials_read(Credentials *credentials) G_GNUC_WARN_UNUSED_RESULT;
Credentials credentials_copy(const Credentials *credentials);
void credentials_clear(Credentials *credentials);
