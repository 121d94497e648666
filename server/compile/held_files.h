/* The stored files of a request, from a miss until its last job has ended. They are held in memory, so
 * evicting one cannot harm a job, and they count against the compiler's budget for files. */
#pragma once

#include "server/compile/compiler.h"

/* Reference-counted. Any thread may use it, and these two take NULL. */
typedef struct HeldFiles HeldFiles;

HeldFiles *held_files_ref(HeldFiles *held);
void held_files_unref(HeldFiles *held);

/* Gives each file its bytes, from the namespace if need be, which replaces *held. It may wait for the
 * database. NULL, or the refusal: 404 "missing_files", 413 past the owner's limit, or 503 past the budget. */
Problem *held_files_gather(const Compiler *compiler, const Owner *owner, const char *space, FileSet *files,
                           HeldFiles **held) G_GNUC_WARN_UNUSED_RESULT;
