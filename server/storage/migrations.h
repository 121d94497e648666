/* The database's schema. Its version is the number of files of schema/migrations/ that have been run. */
#pragma once

#include "server/storage/connection.h"

/* Only reads. False, with `error`, unless the database is empty or one that this release can use. */
bool migrations_check(Connection *connection, GError **error);

/* Brings a database that passed the check up to date. */
DatabaseWork migrations_apply;
