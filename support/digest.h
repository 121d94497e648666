/* SHA-256 as 64 lower-case hex digits, the form in which irmill names everything by content. */
#pragma once

#include <nettle/sha2.h>
#include <stdbool.h>
#include <stddef.h>

enum { DIGEST_DIGITS = 2 * SHA256_DIGEST_SIZE };

typedef struct {
    char hex[DIGEST_DIGITS + 1];
} Digest;

Digest digest_of(const void *bytes, size_t size);
Digest digest_finish(struct sha256_ctx *hash);

/* Each text goes in with its NUL, so two different lists of pairs never give the same bytes. */
void digest_add_pair(struct sha256_ctx *hash, const char *name, const char *value);

/* False unless `text` is exactly 64 hex digits, in either case. */
bool digest_parse(const char *text, Digest *digest);
