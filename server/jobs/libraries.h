/* The device libraries on this machine. The daemon holds their bytes without reading into them, and hands
 * them to jobs as descriptors. Any thread may call these functions. */
#pragma once

#include "schema/job_protocol.h"
#include "schema/problem.h"
#include "server/common/settings.h"

typedef struct Libraries Libraries;

/* The files of some libraries, as they were at one moment; NULL for the others. Owns its references. */
typedef struct {
    Blob *files[LIBRARY_FILE_COUNT];
} LibrarySet;

/* Looks where the settings say, and else in the usual places. NULL, with `error`, if a setting is wrong. */
Libraries *libraries_find(const Settings *settings, GError **error);
void libraries_free(Libraries *libraries);

/* Fills `set` with the libraries in `names`, which is NULL-terminated. A file that has changed is read again
 * first. NULL, or why one of them cannot be had. */
Problem *libraries_select(Libraries *libraries, char *const *names, LibrarySet *set);
LibrarySet libraries_select_all(Libraries *libraries);

LibrarySet library_set_copy(const LibrarySet *set);
void library_set_clear(LibrarySet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LibrarySet, library_set_clear)
