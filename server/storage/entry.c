#include "server/storage/entry.h"

#include <stdatomic.h>

/* An output is held once bare and once escaped; jansson's tree takes several times its text. */
enum { FIXED_WEIGHT = 2048, OUTPUT_WEIGHT_PERCENT = 240, DETAILS_WEIGHT = 10 };

EntryId entry_id(const char *space, const Digest *key) {
    EntryId id = {.key = *key};
    g_strlcpy(id.space, space, sizeof id.space);
    return id;
}

guint entry_id_hash(const void *id) {
    return g_str_hash(((const EntryId *)id)->key.hex);
}

gboolean entry_id_equal(const void *a, const void *b) {
    const EntryId *first = a, *second = b;
    return g_str_equal(first->key.hex, second->key.hex) && g_str_equal(first->space, second->space);
}

Entry *entry_new(const EntryId *id, const char *llvm, const char *llvm_version, Result *result) {
    Entry *entry = g_atomic_rc_box_new0(Entry);
    entry->id = *id;
    entry->llvm = g_strdup(llvm);
    entry->llvm_version = g_strdup(llvm_version);
    entry->result = result_ref(result);
    entry->weight = FIXED_WEIGHT + DETAILS_WEIGHT * json_dumpb(result->details, NULL, 0, JSON_COMPACT) +
                    (result->output ? blob_size(result->output) * OUTPUT_WEIGHT_PERCENT / 100 : 0);
    return entry;
}

Entry *entry_ref(Entry *entry) {
    return g_atomic_rc_box_acquire(entry);
}

static void clear_entry(void *box) {
    Entry *entry = box;
    g_free(entry->llvm);
    g_free(entry->llvm_version);
    result_unref(entry->result);
    blob_unref(entry->reply);
}

void entry_unref(Entry *entry) {
    if (entry)
        g_atomic_rc_box_release_full(entry, clear_entry);
}

void entry_keep_reply(Entry *entry, Blob *reply) {
    Blob *none = NULL;
    if (!atomic_compare_exchange_strong(&entry->reply, &none, reply))
        blob_unref(reply);
}
