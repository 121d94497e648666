/* The toolchains that one --llvm names. */
#pragma once

#include "client/connection.h"

/* `names` is "all", or a list with commas. Gives an array of their entries in /v1/info, in that order. */
Problem *toolchain_list_ask(Connection *connection, const char *names,
                            json_t **toolchains) G_GNUC_WARN_UNUSED_RESULT;
