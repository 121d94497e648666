/* Copies of the database, made by a process of their own while a daemon may be using it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Writes the database as it was at one moment to `destination`, which appears whole or not at all. A file
 * that is already there is never replaced. */
bool backup_write(const char *database, const char *destination, GError **error);
