/* Copies of the database, made by a process of their own. Of a damaged one, they hold what can still be read.
 */
#pragma once

#include "server/storage/salvage.h"

/* Starts as all zero. */
typedef struct {
    bool is_salvage;
    Losses losses;
} Copying;

/* Writes the database as it was at one moment to `destination`, which appears whole or not at all. A file
 * that is already there is never replaced. A daemon may be using the database. */
bool backup_write(const char *database, const char *destination, Copying *copying, GError **error);

/* Puts such a copy in the place of a database that is not in use. *aside, for g_free, is where the old file
 * stays. */
bool backup_repair(const char *database, char **aside, Copying *copying, GError **error);
