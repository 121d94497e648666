/* A drop-in's --help and --version. */
#pragma once

#include "client/connection.h"
#include "client/dropin/flags.h"

void about_print_help(Tool tool);

/* The server's LLVM of that name, or its default for NULL, in the form that lit configurations parse. */
Problem *about_print_version(Connection *connection, Tool tool, const char *llvm) G_GNUC_WARN_UNUSED_RESULT;
