/* Names that nobody can guess. */
#pragma once

#include <glib.h>
#include <stdlib.h>

/* 72 random bits as 12 characters that need no escaping in a URL, a header or HTML. Free it with g_free. */
static inline char *random_token(void) {
    guchar bits[9];
    arc4random_buf(bits, sizeof bits);
    return g_strdelimit(g_strdelimit(g_base64_encode(bits, sizeof bits), "+", '-'), "/", '_');
}
