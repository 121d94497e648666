#include "server/jobs/places.h"

#include <glib.h>
#include <glob.h>
#include <stdbool.h>

static char *last_match(const char *pattern) {
    glob_t matches;
    const char *last = NULL;
    bool matched = glob(pattern, GLOB_BRACE, NULL, &matches) == 0;
    for (size_t i = 0; matched && i < matches.gl_pathc; i++)
        if (!last || strverscmp(matches.gl_pathv[i], last) > 0)
            last = matches.gl_pathv[i];
    char *path = g_strdup(last);
    globfree(&matches);
    return path;
}

char *places_match(const char *folder, const char *subfolders, const char *file) {
    g_autofree char *literal = g_regex_escape_string(folder, -1);
    g_autofree char *pattern = g_strconcat(literal, subfolders, "/", file, NULL);
    return last_match(pattern);
}
