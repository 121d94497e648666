/* Saves what a job wrote. The names come from the server, which is not trusted. */
#pragma once

#include "schema/file_set.h"

/* Writes `name` below `folder`, and makes the folders that it needs. `name` is relative and has no "..". No
 * symbolic link below `folder` is followed. */
Problem *artifact_write_below(const char *folder, const char *name,
                              const Blob *contents) G_GNUC_WARN_UNUSED_RESULT;

/* Each goes to FOLDER/WITHIN/NAME, where the name has lost any leading "/" and "../", as in tar. */
Problem *artifacts_save(const FileSet *artifacts, const char *folder,
                        const char *within) G_GNUC_WARN_UNUSED_RESULT;

/* Says on stderr that they exist, and how to save them. */
void artifacts_mention(const FileSet *artifacts, const char *module_name);
