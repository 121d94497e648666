#include "server/storage/cache.h"

#include "server/common/lock.h"
#include "server/common/log.h"
#include "server/storage/hot_set.h"
#include "server/storage/live_set.h"
#include "server/storage/result_rows.h"

#include <malloc.h>

enum {
    MOST_UNWRITTEN_BYTES = 512 << 20,
    MOST_EVICTIONS_AT_ONCE = 256,
    UPKEEP_PERIOD_US = 5 * G_USEC_PER_SEC,
    HOT_LIFETIME_US = 300 * G_USEC_PER_SEC,
};

/* A hit that the database has yet to hear of. */
typedef struct {
    EntryId id;
    int64_t time;
} Use;

/* A lookup in the database. */
typedef struct {
    const EntryId *id;
    bool is_stale; /* its entry was replaced or removed meanwhile */
} Read;

struct Cache {
    Database *database;
    int64_t limit;
    GThread *writer;

    GMutex lock; /* guards all below; it is never held while the database works */
    GCond work_arrived, read_ended;
    HotSet *hot;
    LiveSet *live;
    GHashTable *reads; /* under way, by EntryId */
    GQueue backlog;    /* entries to write, each with a reference */
    size_t backlog_weight;
    GHashTable *unwritten; /* by EntryId: those of the backlog that were neither replaced nor deleted since */
    GHashTable *uses;
    CacheStats stats;
    bool closing;
};

/* One transaction on the cache's tables. */
typedef struct {
    Cache *cache;
    const Entry *entry;  /* to be written; may be NULL */
    PackedEntry *packed; /* NULL if the entry does not fit */
    GHashTable *uses;
    GArray *evicted;
    ResultTotals totals;
} Update;

typedef struct {
    Cache *cache;
    const EntryId *id;
    Claim *claim;
    PackedEntry *packed;
    bool found;
    ResultTotals totals;
} RowAccess;

static GHashTable *new_uses(void) {
    return g_hash_table_new_full(entry_id_hash, entry_id_equal, NULL, g_free);
}

static void note_use(Cache *cache, const EntryId *id) {
    Use *use = g_hash_table_lookup(cache->uses, id);
    if (!use) {
        use = g_new(Use, 1);
        use->id = *id;
        g_hash_table_insert(cache->uses, &use->id, use);
    }
    use->time = g_get_real_time();
}

/* Taken before the transaction, so that they are gone even if it cannot begin. */
static GHashTable *take_uses(Cache *cache) {
    LOCK_UNTIL_RETURN(&cache->lock);
    GHashTable *uses = cache->uses;
    cache->uses = new_uses();
    return uses;
}

static bool write_uses(Connection *connection, GHashTable *uses, GError **error) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, uses);
    for (Use *use; g_hash_table_iter_next(&iterator, NULL, (void **)&use);)
        if (!result_rows_touch(connection, &use->id, use->time, error))
            return false;
    return true;
}

static bool is_unwritten(Cache *cache, const Entry *entry) {
    LOCK_UNTIL_RETURN(&cache->lock);
    return g_hash_table_lookup(cache->unwritten, &entry->id) == entry;
}

static bool write_entry(Connection *connection, const Update *update, GError **error) {
    /* Asked inside the transaction, so that a deletion is wholly before it or wholly after. */
    if (!update->entry || !is_unwritten(update->cache, update->entry))
        return true;
    bool replaced = false;
    return result_rows_delete(connection, &update->entry->id, &replaced, error) &&
           (!update->packed || result_rows_insert(connection, update->packed, g_get_real_time(), error));
}

static bool write_update(Connection *connection, void *data, GError **error) {
    Update *update = data;
    return write_uses(connection, update->uses, error) && write_entry(connection, update, error) &&
           result_rows_evict(connection, update->cache->limit, MOST_EVICTIONS_AT_ONCE, update->evicted,
                             error) &&
           result_rows_totals(connection, &update->totals, error);
}

static void set_totals(Cache *cache, ResultTotals totals) {
    cache->stats.entries = totals.entries;
    cache->stats.bytes = totals.bytes;
}

/* The lock is held for both. */
static void keep_in_memory(Cache *cache, Entry *entry) {
    hot_set_add(cache->hot, entry);
    live_set_add(cache->live, entry);
}

static bool drop_from_memory(Cache *cache, const EntryId *id) {
    Read *read = g_hash_table_lookup(cache->reads, id);
    if (read)
        read->is_stale = true;
    live_set_remove(cache->live, id);
    return hot_set_remove(cache->hot, id);
}

static void record_update(Cache *cache, const Update *update, bool committed) {
    LOCK_UNTIL_RETURN(&cache->lock);
    const Entry *entry = update->entry;
    if (entry && g_hash_table_lookup(cache->unwritten, &entry->id) == entry)
        g_hash_table_remove(cache->unwritten, &entry->id);
    cache->stats.write_failures += entry && !(committed && update->packed);
    if (!committed)
        return;
    set_totals(cache, update->totals);
    cache->stats.evictions += update->evicted->len;
    for (guint i = 0; i < update->evicted->len; i++)
        drop_from_memory(cache, &g_array_index(update->evicted, EntryId, i));
}

/* Writes the times of use and `entry`, which may be NULL, and evicts. True if there is more to tidy. */
static bool update_database(Cache *cache, const Entry *entry) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) evicted = g_array_new(false, false, sizeof(EntryId));
    g_autoptr(PackedEntry) packed = entry ? entry_pack(entry) : NULL;
    bool fits = packed && packed_entry_size(packed) <= MIN(cache->limit, LARGEST_ROW_BLOBS);
    g_autoptr(GHashTable) uses = take_uses(cache);
    Update update = {
        .cache = cache, .uses = uses, .entry = entry, .packed = fits ? packed : NULL, .evicted = evicted};
    bool committed = database_write(cache->database, write_update, &update, &error);
    if (!committed && (entry || database_is_open(cache->database)))
        log_line("warning: cannot write to the cache: %s", error->message);
    record_update(cache, &update, committed);
    return committed && (database_shrink(cache->database) || evicted->len == MOST_EVICTIONS_AT_ONCE);
}

/* The lock is held. An entry arrives just before its reply is sent, which gets the cores first. */
static void await_work(Cache *cache) {
    enum { REPLY_HEAD_START_US = 1000 };
    if (!g_cond_wait_until(&cache->work_arrived, &cache->lock, g_get_monotonic_time() + UPKEEP_PERIOD_US))
        return;
    g_mutex_unlock(&cache->lock);
    g_usleep(REPLY_HEAD_START_US);
    g_mutex_lock(&cache->lock);
}

static void *run_writer(void *data) {
    Cache *cache = data;
    bool untidy = true; /* the limit may be lower than in the last run */
    g_mutex_lock(&cache->lock);
    while (!cache->closing || cache->backlog.length || g_hash_table_size(cache->uses)) {
        if (!cache->closing && !cache->backlog.length && !untidy)
            await_work(cache);
        Entry *entry = g_queue_pop_head(&cache->backlog);
        size_t weight = entry ? entry->weight : 0;
        bool has_work = entry || untidy || g_hash_table_size(cache->uses);
        bool expired = hot_set_expire(cache->hot, g_get_monotonic_time() - HOT_LIFETIME_US);
        g_mutex_unlock(&cache->lock);

        untidy = has_work && update_database(cache, entry);
        entry_unref(entry);
        if (expired && !has_work)
            malloc_trim(0);

        g_mutex_lock(&cache->lock);
        cache->backlog_weight -= weight;
    }
    g_mutex_unlock(&cache->lock);
    return NULL;
}

static bool read_totals(Connection *connection, void *totals, GError **error) {
    return result_rows_totals(connection, totals, error);
}

Cache *cache_open(Database *database, int64_t limit, int64_t hot_limit) {
    Cache *cache = g_new0(Cache, 1);
    cache->database = database;
    cache->limit = limit;
    g_mutex_init(&cache->lock);
    g_cond_init(&cache->work_arrived);
    g_cond_init(&cache->read_ended);
    cache->hot = hot_set_new((size_t)hot_limit);
    cache->live = live_set_new();
    cache->reads = g_hash_table_new(entry_id_hash, entry_id_equal);
    cache->unwritten = g_hash_table_new(entry_id_hash, entry_id_equal);
    cache->uses = new_uses();
    ResultTotals totals = {0};
    database_read(database, read_totals, &totals, NULL);
    set_totals(cache, totals);
    cache->writer = g_thread_new("cache writer", run_writer, cache);
    return cache;
}

void cache_close(Cache *cache) {
    g_mutex_lock(&cache->lock);
    cache->closing = true;
    g_cond_signal(&cache->work_arrived);
    g_mutex_unlock(&cache->lock);
    g_thread_join(cache->writer);
    g_hash_table_unref(cache->uses);
    g_hash_table_unref(cache->unwritten);
    g_hash_table_unref(cache->reads);
    hot_set_free(cache->hot);
    live_set_free(cache->live);
    g_cond_clear(&cache->read_ended);
    g_cond_clear(&cache->work_arrived);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

/* The lock is held. */
static Entry *find_in_memory(Cache *cache, const EntryId *id) {
    Entry *entry = hot_set_find(cache->hot, id);
    if (!entry)
        entry = g_hash_table_lookup(cache->unwritten, id);
    entry = entry ? entry_ref(entry) : live_set_find(cache->live, id);
    if (entry)
        note_use(cache, id);
    return entry;
}

Entry *cache_peek(Cache *cache, const EntryId *id) {
    LOCK_UNTIL_RETURN(&cache->lock);
    return find_in_memory(cache, id);
}

static bool read_row(Connection *connection, void *data, GError **error) {
    RowAccess *access = data;
    return result_rows_get(connection, access->id, access->claim, &access->packed, error);
}

static void note_damage(Cache *cache, const EntryId *id, const GError *error) {
    log_line("warning: cannot read the result %s: %s", id->key.hex, error ? error->message : "it is damaged");
    LOCK_UNTIL_RETURN(&cache->lock);
    cache->stats.damaged++;
}

static PackedEntry *read_sound_row(Cache *cache, const EntryId *id, Claim *claim) {
    g_autoptr(GError) error = NULL;
    RowAccess access = {.id = id, .claim = claim};
    bool was_open = database_is_open(cache->database);
    if ((database_read(cache->database, read_row, &access, &error) || !was_open) && !access.packed)
        return NULL;
    if (access.packed && packed_entry_is_sound(access.packed))
        return access.packed;
    packed_entry_free(access.packed);
    note_damage(cache, id, error);
    return NULL;
}

static Entry *read_entry(Cache *cache, const EntryId *id, Claim *claim) {
    g_autoptr(PackedEntry) packed = read_sound_row(cache, id, claim);
    size_t weight = packed ? packed_entry_weight(packed) : 0;
    if (!packed || !claim_reserve(claim, weight ? weight + blob_size(packed->output) : 0))
        return NULL;
    g_autoptr(Entry) entry = entry_unpack(packed);
    if (!entry)
        note_damage(cache, id, NULL);
    /* Before others can find it, or it would count both as theirs and as this reservation. */
    return entry && claim_share(claim, entry, weight ? entry->weight : 0) ? g_steal_pointer(&entry) : NULL;
}

/* Readers of one id take turns, so that the later ones find what the first has unpacked. */
static Entry *find_or_begin_read(Cache *cache, Read *read) {
    LOCK_UNTIL_RETURN(&cache->lock);
    Entry *entry;
    while (!(entry = find_in_memory(cache, read->id)) && g_hash_table_contains(cache->reads, read->id))
        g_cond_wait(&cache->read_ended, &cache->lock);
    if (!entry)
        g_hash_table_insert(cache->reads, (EntryId *)read->id, read);
    return entry;
}

Entry *cache_get(Cache *cache, const EntryId *id, Claim *claim) {
    Read read = {.id = id};
    Entry *entry = find_or_begin_read(cache, &read);
    if (entry)
        return entry;
    entry = read_entry(cache, id, claim);

    LOCK_UNTIL_RETURN(&cache->lock);
    g_hash_table_remove(cache->reads, id);
    g_cond_broadcast(&cache->read_ended);
    if (entry)
        note_use(cache, id);
    if (entry && !read.is_stale)
        keep_in_memory(cache, entry);
    return entry;
}

bool cache_has(Cache *cache, const EntryId *id) {
    g_autoptr(Entry) entry = cache_peek(cache, id);
    g_autoptr(PackedEntry) packed = entry ? NULL : read_sound_row(cache, id, NULL);
    return entry || packed;
}

/* The lock is held. */
static bool add_to_backlog(Cache *cache, Entry *entry) {
    if (cache->backlog_weight > MOST_UNWRITTEN_BYTES) {
        cache->stats.write_failures++;
        return false;
    }
    cache->backlog_weight += entry->weight;
    g_queue_push_tail(&cache->backlog, entry_ref(entry));
    g_hash_table_replace(cache->unwritten, &entry->id, entry);
    g_cond_signal(&cache->work_arrived);
    return true;
}

void cache_put(Cache *cache, Entry *entry) {
    if (!cache->limit)
        return;
    LOCK_UNTIL_RETURN(&cache->lock);
    drop_from_memory(cache, &entry->id);
    keep_in_memory(cache, entry);
    add_to_backlog(cache, entry);
}

Keeping cache_keep(Cache *cache, Entry *entry) {
    bool fits = entry_largest_packed_size(entry) <= MIN(cache->limit, LARGEST_ROW_BLOBS);
    LOCK_UNTIL_RETURN(&cache->lock);
    if (!fits && !hot_set_takes(cache->hot, entry))
        return KEEPING_TOO_LARGE;
    if (fits && !add_to_backlog(cache, entry))
        return KEEPING_TOO_BUSY;
    drop_from_memory(cache, &entry->id);
    keep_in_memory(cache, entry);
    return KEEPING_DONE;
}

static bool delete_row(Connection *connection, void *data, GError **error) {
    RowAccess *access = data;
    g_mutex_lock(&access->cache->lock);
    access->found = g_hash_table_remove(access->cache->unwritten, access->id);
    g_mutex_unlock(&access->cache->lock);
    return result_rows_delete(connection, access->id, &access->found, error) &&
           result_rows_totals(connection, &access->totals, error);
}

bool cache_delete(Cache *cache, const EntryId *id, bool *found, GError **error) {
    RowAccess access = {.cache = cache, .id = id};
    if (!database_write(cache->database, delete_row, &access, error))
        return false;
    LOCK_UNTIL_RETURN(&cache->lock);
    *found = drop_from_memory(cache, id) || access.found;
    set_totals(cache, access.totals);
    return true;
}

CacheStats cache_stats(Cache *cache) {
    LOCK_UNTIL_RETURN(&cache->lock);
    CacheStats stats = cache->stats;
    stats.hot_bytes = (int64_t)hot_set_weight(cache->hot);
    stats.unwritten = g_hash_table_size(cache->unwritten);
    return stats;
}
