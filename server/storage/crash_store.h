/* Crash records: each failed job's exact input, files, request and result, kept apart from the cache.
 * Any thread may call these functions, and all of them wait for the database. */
#pragma once

#include "server/common/settings.h"
#include "server/storage/database.h"
#include "server/storage/entry.h"

typedef struct CrashStore CrashStore;

/* Owns what it points to. */
typedef struct {
    json_t *summary;  /* as GET /v1/crashes/ID gives it */
    Request *request; /* for a warm worker of the toolchain that failed, with its limits settled and its
                         files' bytes */
    Blob *module;
    Crash crash; /* borrows from the summary */
} CrashRecord;

void crash_record_free(CrashRecord *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CrashRecord, crash_record_free)

/* A reduced case joins its signature's group, but is not counted as one more occurrence. */
typedef enum { CRASH_OCCURRED, CRASH_REDUCED } CrashOrigin;

CrashStore *crash_store_open(Database *database, const Settings *settings);
void crash_store_close(CrashStore *store);

/* Stores a failure under its crash's id, in the entry's namespace. The request's files must have their bytes.
 * Returns a new entry whose crash has a `url`, once that is committed. A failed write is only logged, and
 * then it returns a reference to `entry`. */
Entry *crash_store_add(CrashStore *store, Entry *entry, const Request *request, Blob *module,
                       CrashOrigin origin);

/* These return NULL, or the refusal: 404 for an unknown id, and 503 if the database fails. */
Problem *crash_store_load(CrashStore *store, const char *space, const char *id, CrashRecord **record);
Problem *crash_store_load_summary(CrashStore *store, const char *space, const char *id, json_t **summary);
/* The module or a file of the record, by its digest. */
Problem *crash_store_load_content(CrashStore *store, const char *space, const char *id, const Digest *digest,
                                  Blob **bytes);
Problem *crash_store_delete(CrashStore *store, const char *space, const char *id);

/* Appends up to `limit` groups whose signatures sort after `after`, in that order. */
Problem *crash_store_list(CrashStore *store, const char *space, const char *after, int64_t limit,
                          bool with_miscompiles, json_t *groups);
