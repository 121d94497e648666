/* A drop-in's --help and --version. */
#pragma once

#include "client/connection.h"
#include "client/dropin/flags.h"

void about_print_help(Tool tool);

/* Describes the server's LLVM of that name, or its default for NULL. The caller owns *toolchain. */
Problem *about_ask(Connection *connection, const char *llvm, json_t **toolchain) G_GNUC_WARN_UNUSED_RESULT;

/* In the form that lit configurations parse. */
void about_print_version(const json_t *toolchain, Tool tool);
