/* The SQL of crash records, for crash_store.c. Each function is a DatabaseWork. */
#pragma once

#include "schema/crash.h"
#include "schema/file_set.h"
#include "server/storage/connection.h"

typedef struct {
    int64_t records, bytes;
    int64_t expired_before; /* microseconds since 1970 */
} CrashLimits;

/* Borrows what it points to. */
typedef struct {
    const char *space;
    const Crash *crash;
    bool reduced;
    int64_t created_at;
    const Digest *input_sha256;
    Blob *summary, *module; /* compressed; NULL if the occurrence is only to be counted */
    const FileSet *files;   /* from kept_files_pack */
    CrashLimits limits;
} NewCrashRow;

typedef struct {
    const char *space, *id;
    const Digest *file; /* only for crash_rows_get_content */
    bool wants_module;
    bool found;
    Digest checksum;
    Blob *summary, *content; /* the latter is the module or the file; compressed, and the caller's to free */
} CrashRow;

typedef struct {
    const char *space, *after;
    int64_t limit;
    bool with_miscompiles;
    json_t *groups;
} CrashPage;

/* Of a NewCrashRow. Others are dropped until the limits hold again. */
DatabaseWork crash_rows_insert;

/* Of a CrashLimits. */
DatabaseWork crash_rows_trim;

/* Of nothing. Sets the totals from the rows. */
DatabaseWork crash_rows_recount;

/* Of a CrashRow. */
DatabaseWork crash_rows_get, crash_rows_get_content, crash_rows_delete;

/* Of a CrashPage. */
DatabaseWork crash_rows_list;

/* In UTC and of one length, so that times sort as text. */
json_t *crash_time_to_json(int64_t microseconds);
