/* Finds the valid name that a mistyped one was most likely meant to be. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *typed;
    const char *best; /* borrowed from the caller of nearest_consider; NULL until then */
    size_t distance;
} Nearest;

/* Start from (Nearest){.typed = ...}. The first of equally near candidates wins. */
void nearest_consider(Nearest *nearest, const char *candidate);

/* "did you mean 'best'?", to be freed with g_free. NULL if there was no candidate. */
char *nearest_hint(const Nearest *nearest);

/* The same over a NULL-terminated list. */
char *nearest_hint_among(const char *typed, const char *const *candidates);
