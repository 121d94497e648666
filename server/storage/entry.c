#include "server/storage/entry.h"

#include <stdatomic.h>

/* An output may be held both bare and escaped; jansson's tree takes several times its text. */
enum { FIXED_WEIGHT = 2048, OUTPUT_WEIGHT_PERCENT = 240, DETAILS_WEIGHT = 10 };

/* About what is said of an artifact besides its name. */
enum { ARTIFACT_DETAILS_SIZE = 100 };

EntryId entry_id(const char *space, const Digest *key) {
    EntryId id = {.key = *key};
    g_strlcpy(id.space, space, sizeof id.space);
    return id;
}

EntryId entry_id_of_kind(const char *space, const char *kind, const Digest *subject) {
    g_autofree char *name = g_strconcat(kind, " of ", subject->hex, NULL);
    Digest key = digest_of(name, strlen(name));
    return entry_id(space, &key);
}

guint entry_id_hash(const void *id) {
    return g_str_hash(((const EntryId *)id)->key.hex);
}

gboolean entry_id_equal(const void *a, const void *b) {
    const EntryId *first = a, *second = b;
    return g_str_equal(first->key.hex, second->key.hex) && g_str_equal(first->space, second->space);
}

size_t entry_weight_of(size_t details_size, size_t output_size) {
    bool is_encoded = details_size + output_size <= LARGEST_ENCODED_ENTRY;
    return FIXED_WEIGHT + DETAILS_WEIGHT * details_size +
           (is_encoded ? output_size * OUTPUT_WEIGHT_PERCENT / 100 : output_size);
}

Entry *entry_new(const EntryId *id, const char *llvm, const char *llvm_version, Result *result) {
    size_t details_size = json_dumpb(result->details, NULL, 0, JSON_COMPACT);
    size_t output_size = result->output ? blob_size(result->output) : 0;
    FOR_EACH_FILE (artifact, &result->artifacts) {
        details_size += strlen(artifact->name) + ARTIFACT_DETAILS_SIZE;
        output_size += blob_size(artifact->bytes);
    }
    Entry *entry = g_new0(Entry, 1);
    entry->id = *id;
    entry->llvm = g_strdup(llvm);
    entry->llvm_version = g_strdup(llvm_version);
    entry->result = result_ref(result);
    entry->size = details_size + output_size;
    entry->weight = entry_weight_of(details_size, output_size);
    entry->references = 1;
    return entry;
}

Entry *entry_of_bytes(const EntryId *id, Blob *bytes) {
    g_autoptr(Result) holder = result_new(STATUS_OK, EMIT_NONE);
    holder->output = blob_ref(bytes);
    return entry_new(id, "", "", holder);
}

Entry *entry_ref(Entry *entry) {
    entry->references++;
    return entry;
}

Entry *entry_try_ref(Entry *entry) {
    for (int count = entry->references; count;)
        if (atomic_compare_exchange_weak(&entry->references, &count, count + 1))
            return entry;
    return NULL;
}

void entry_unref(Entry *entry) {
    if (!entry || --entry->references)
        return;
    if (entry->before_end)
        entry->before_end(entry->watcher, entry);
    g_free(entry->llvm);
    g_free(entry->llvm_version);
    result_unref(entry->result);
    rope_unref(entry->reply);
    g_free(entry);
}

void entry_keep_reply(Entry *entry, Rope *reply) {
    Rope *none = NULL;
    if (!atomic_compare_exchange_strong(&entry->reply, &none, reply))
        rope_unref(reply);
}
