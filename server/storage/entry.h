/* A result with all that a reply says about it. Reference-counted and immutable: any thread may use one. */
#pragma once

#include "schema/result.h"
#include "server/common/names.h"
#include "support/rope.h"

/* Has no pointers, so it is copied by assignment. */
typedef struct {
    char space[LONGEST_NAMESPACE + 1]; /* the namespace */
    Digest key;
} EntryId;

EntryId entry_id(const char *space, const Digest *key);

/* For what is no result, such as the "trace" of a key. No request has such an id. */
EntryId entry_id_of_kind(const char *space, const char *kind, const Digest *subject);

/* For a GHashTable. */
guint entry_id_hash(const void *id);
gboolean entry_id_equal(const void *a, const void *b);

/* An entry up to this size keeps its reply encoded, which makes a hit a plain send. A larger one's output is
 * encoded for each reader, piece by piece. */
enum { LARGEST_ENCODED_ENTRY = 24 << 20 };

typedef struct Entry Entry;

struct Entry {
    EntryId id;
    char *llvm, *llvm_version;
    Result *result;
    size_t size;         /* of its output, its artifacts and the text of its details */
    size_t weight;       /* about the memory that it takes, `reply` included */
    Rope *_Atomic reply; /* NULL until entry_keep_reply */
    _Atomic int references;
    void (*before_end)(void *watcher, const Entry *entry); /* may be NULL */
    void *watcher;
};

size_t entry_weight_of(size_t details_size, size_t output_size);

/* Takes a reference to `result`, which nobody may change from then on. */
Entry *entry_new(const EntryId *id, const char *llvm, const char *llvm_version, Result *result);

/* One that holds only these bytes, as its result's output. */
Entry *entry_of_bytes(const EntryId *id, Blob *bytes);

Entry *entry_ref(Entry *entry);
void entry_unref(Entry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, entry_unref)

/* For whoever holds no reference. NULL if the last one has just gone. */
Entry *entry_try_ref(Entry *entry);

/* Takes the encoded reply, so that the next hit need not build it. The first one to be offered is kept. */
void entry_keep_reply(Entry *entry, Rope *reply);
