/* A crash to run again: from the server's records, from a bundle, or from a bundle that was unpacked. */
#pragma once

#include "client/connection.h"
#include "schema/result.h"

/* Owns what it points to. */
typedef struct {
    json_t *record;   /* as GET /v1/crashes/ID gives it */
    Request *request; /* with the bytes of its files */
    Blob *module;
} CrashCase;

void crash_case_clear(CrashCase *crash_case);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CrashCase, crash_case_clear)

bool crash_case_is_miscompile(const CrashCase *crash_case);

/* The route of a crash, followed by `suffix`. For g_free. */
char *crash_path(const char *id, const char *suffix);

/* Appends `operand` to `sources`, or the bundles in it, by name, if it is a folder of them. */
Problem *crash_case_find(const char *operand, GPtrArray *sources) G_GNUC_WARN_UNUSED_RESULT;

/* A source that is neither a file nor written like one is an id. */
Problem *crash_case_load(Connection *connection, const char *source,
                         CrashCase *crash_case) G_GNUC_WARN_UNUSED_RESULT;

/* These fail on a reply that is anything else, such as a proxy's login page. The first fills in the record
 * and the module. */
Problem *crash_download_input(Connection *connection, const char *id,
                              CrashCase *crash_case) G_GNUC_WARN_UNUSED_RESULT;
Problem *crash_download_bundle(Connection *connection, const char *id,
                               Blob **bundle) G_GNUC_WARN_UNUSED_RESULT;
