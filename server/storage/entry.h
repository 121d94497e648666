/* A result with all that a reply says about it. Reference-counted and immutable: any thread may use one. */
#pragma once

#include "schema/result.h"

enum { LONGEST_NAMESPACE = 63 };

/* Has no pointers, so it is copied by assignment. */
typedef struct {
    char space[LONGEST_NAMESPACE + 1]; /* the namespace */
    Digest key;
} EntryId;

EntryId entry_id(const char *space, const Digest *key);

/* For a GHashTable. */
guint entry_id_hash(const void *id);
gboolean entry_id_equal(const void *a, const void *b);

typedef struct {
    EntryId id;
    char *llvm, *llvm_version;
    Result *result;
    size_t weight;       /* about the memory that it takes, `reply` included */
    Blob *_Atomic reply; /* NULL until entry_keep_reply */
} Entry;

/* Takes a reference to `result`, which nobody may change from then on. */
Entry *entry_new(const EntryId *id, const char *llvm, const char *llvm_version, Result *result);
Entry *entry_ref(Entry *entry);
void entry_unref(Entry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, entry_unref)

/* Takes the encoded reply, so that the next hit need not build it. The first one to be offered is kept. */
void entry_keep_reply(Entry *entry, Blob *reply);
