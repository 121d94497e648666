#include "support/digest.h"

#include <glib.h>
#include <nettle/base16.h>
#include <string.h>

Digest digest_of(const void *bytes, size_t size) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    if (size)
        sha256_update(&hash, size, bytes);
    return digest_finish(&hash);
}

void digest_add_pair(struct sha256_ctx *hash, const char *name, const char *value) {
    sha256_update(hash, strlen(name) + 1, (const uint8_t *)name);
    sha256_update(hash, strlen(value) + 1, (const uint8_t *)value);
}

Digest digest_finish(struct sha256_ctx *hash) {
    uint8_t raw[SHA256_DIGEST_SIZE];
    Digest digest = {0};
    sha256_digest(hash, sizeof raw, raw);
    base16_encode_update(digest.hex, sizeof raw, raw);
    return digest;
}

bool digest_parse(const char *text, Digest *digest) {
    if (strspn(text, "0123456789abcdefABCDEF") != DIGEST_DIGITS || text[DIGEST_DIGITS])
        return false;
    for (size_t i = 0; i <= DIGEST_DIGITS; i++)
        digest->hex[i] = g_ascii_tolower(text[i]);
    return true;
}
