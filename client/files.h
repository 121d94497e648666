/* The user's files. The path "-" is standard input or output. Each function returns NULL, or what went wrong.
 */
#pragma once

#include "schema/problem.h"

Problem *files_read(const char *path, Blob **contents) G_GNUC_WARN_UNUSED_RESULT;

/* A regular file appears whole or not at all, and keeps its permissions and the symbolic links that lead to
 * it. A device, a FIFO or an open descriptor (/dev/fd/N) is written in place. */
Problem *files_write(const char *path, const Blob *contents) G_GNUC_WARN_UNUSED_RESULT;

/* With the folders above it. */
Problem *files_make_folder(const char *path) G_GNUC_WARN_UNUSED_RESULT;

/* The length of a path without a module's suffix: .ll, .bc or .mir. */
size_t files_stem_length(const char *path);

bool files_is_standard(const char *path);
bool files_are_same(const char *a, const char *b);
