/* Looks for what other packages install. */
#pragma once

/* The path, for g_free, or NULL. `folder` is taken literally, and what follows it as a glob pattern. Of
 * several matches it gives the highest version. */
char *places_match(const char *folder, const char *subfolders, const char *file);
