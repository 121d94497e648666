/* What the secret of a bearer token is made of, so that it can stand in a header as it is. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define BEARER_RULE "letters, digits and characters of -._~+/="

static inline bool bearer_is_valid(const char *secret) {
    return *secret && !secret[strspn(secret, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._~+/=")];
}
