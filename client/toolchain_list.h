/* The toolchains that one --llvm names. */
#pragma once

#include "client/connection.h"

/* `names` is "all", or a list with commas. Gives an array of their entries in /v1/info, in that order. One
 * that does not start is "broken", and has its name for a version. */
Problem *toolchain_list_ask(Connection *connection, const char *names,
                            json_t **toolchains) G_GNUC_WARN_UNUSED_RESULT;
