/* One reading of the file of tokens. It keeps only the digests of the secrets, and does not change. */
#pragma once

#include "server/access/caller.h"

typedef struct Tokens Tokens;

/* An error names the line, but quotes nothing: any word of a wrong line may be a secret. */
Tokens *tokens_read(const char *path, const Settings *settings, GError **error);
void tokens_free(Tokens *tokens);

unsigned tokens_count(const Tokens *tokens);

/* Borrowed, or NULL. The time that it takes does not depend on how near `secret` is to any token's. */
const Caller *tokens_find(const Tokens *tokens, const char *secret);
