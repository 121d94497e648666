/* A file that is missing or malformed must never pass for a compiler crash.
 *
 * A missing file that an option names ends the job in a refusal. Any other may be only one place of several
 * where LLVM looks, so the job goes on, and lists it in the report "files_not_found". A drop-in gets only
 * that list, since its tool would fail in words of its own if the file does not exist. */
#pragma once

#include "schema/request.h"

void file_faults_watch(const Request *request);

/* NULL, unless the message names a file that was not found. */
const char *file_faults_hint(const char *message);
