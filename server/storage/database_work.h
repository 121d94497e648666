/* What a store has the database do. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Connection Connection;

/* Runs on a connection that it has to itself. Returns false, with `error`, on failure. */
typedef bool DatabaseWork(Connection *connection, void *data, GError **error);
