#include "server/storage/live_set.h"

#include "server/common/lock.h"

enum { LIGHTEST_SHARED_ENTRY = 1 << 20 };

struct LiveSet {
    GMutex lock;         /* no other is taken under it */
    GHashTable *entries; /* by EntryId */
};

LiveSet *live_set_new(void) {
    LiveSet *set = g_new(LiveSet, 1);
    g_mutex_init(&set->lock);
    set->entries = g_hash_table_new(entry_id_hash, entry_id_equal);
    return set;
}

void live_set_free(LiveSet *set) {
    g_hash_table_unref(set->entries);
    g_mutex_clear(&set->lock);
    g_free(set);
}

Entry *live_set_find(LiveSet *set, const EntryId *id) {
    LOCK_UNTIL_RETURN(&set->lock);
    Entry *entry = g_hash_table_lookup(set->entries, id);
    return entry ? entry_try_ref(entry) : NULL;
}

static void forget(void *data, const Entry *entry) {
    LiveSet *set = data;
    LOCK_UNTIL_RETURN(&set->lock);
    if (g_hash_table_lookup(set->entries, &entry->id) == entry)
        g_hash_table_remove(set->entries, &entry->id);
}

void live_set_add(LiveSet *set, Entry *entry) {
    LOCK_UNTIL_RETURN(&set->lock);
    g_hash_table_remove(set->entries, &entry->id);
    if (entry->weight < LIGHTEST_SHARED_ENTRY)
        return;
    entry->before_end = forget;
    entry->watcher = set;
    g_hash_table_insert(set->entries, &entry->id, entry);
}

void live_set_remove(LiveSet *set, const EntryId *id) {
    LOCK_UNTIL_RETURN(&set->lock);
    g_hash_table_remove(set->entries, id);
}
