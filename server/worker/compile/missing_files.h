/* What happens when LLVM opens a file that the request did not send. It must never pass for a compiler crash.
 *
 * A file that an option names ends the job in a refusal. Any other may be only one place of several where
 * LLVM looks, so the job goes on, and lists it in the report "files_not_found". A drop-in gets only that
 * list, since its tool would fail in words of its own if the file does not exist. */
#pragma once

#include "schema/request.h"

void missing_files_watch(const Request *request);

/* NULL, unless the message names a file that was not found. */
const char *missing_files_hint(const char *message);
