#include "support/nearest.h"

#include <glib.h>

/* Names are compared by this many leading characters, which bounds the work that a request can cause. */
enum { COMPARED = 64 };

/* Edits between two names, where swapping neighbours is one edit and case is free. */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strnlen(a, COMPARED), columns = strnlen(b, COMPARED);
    unsigned char cost[COMPARED + 1][COMPARED + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (unsigned char)(i + j);
                continue;
            }
            int best = cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    return cost[rows][columns];
}

void nearest_consider(Nearest *nearest, const char *candidate) {
    size_t distance = edit_distance(nearest->typed, candidate);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

char *nearest_hint(const Nearest *nearest) {
    return nearest->best ? g_strdup_printf("did you mean '%s'?", nearest->best) : NULL;
}

char *nearest_hint_among(const char *typed, const char *const *candidates) {
    Nearest nearest = {.typed = typed};
    for (; *candidates; candidates++)
        nearest_consider(&nearest, *candidates);
    return nearest_hint(&nearest);
}
