/* A drop-in that names no LLVM stands for the server's default, so a local tool must be of that version. */
#pragma once

#include "client/dropin/flags.h"
#include "schema/problem.h"

/* Remembers the version, such as "22.1.8", for when the server does not answer. NULL changes nothing. */
void default_llvm_note(const char *version);

/* Gives the path of the tool on PATH that has the version last noted, for the caller to free. */
Problem *default_llvm_find_tool(Tool tool, char **path) G_GNUC_WARN_UNUSED_RESULT;
