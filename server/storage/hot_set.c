#include "server/storage/hot_set.h"

typedef struct {
    Entry *entry;
    int64_t used_at;
    GList link;
} Member;

struct HotSet {
    GHashTable *members; /* by EntryId */
    GQueue by_use;       /* the latest first */
    size_t weight, limit;
};

static void free_member(void *data) {
    Member *member = data;
    entry_unref(member->entry);
    g_free(member);
}

HotSet *hot_set_new(size_t limit) {
    HotSet *set = g_new0(HotSet, 1);
    set->members = g_hash_table_new_full(entry_id_hash, entry_id_equal, NULL, free_member);
    set->limit = limit;
    return set;
}

void hot_set_free(HotSet *set) {
    g_hash_table_unref(set->members);
    g_free(set);
}

size_t hot_set_weight(const HotSet *set) {
    return set->weight;
}

Entry *hot_set_find(HotSet *set, const EntryId *id) {
    Member *member = g_hash_table_lookup(set->members, id);
    if (!member)
        return NULL;
    member->used_at = g_get_monotonic_time();
    g_queue_unlink(&set->by_use, &member->link);
    g_queue_push_head_link(&set->by_use, &member->link);
    return member->entry;
}

static void drop(HotSet *set, Member *member) {
    set->weight -= member->entry->weight;
    g_queue_unlink(&set->by_use, &member->link);
    g_hash_table_remove(set->members, &member->entry->id);
}

bool hot_set_remove(HotSet *set, const EntryId *id) {
    Member *member = g_hash_table_lookup(set->members, id);
    if (member)
        drop(set, member);
    return member != NULL;
}

bool hot_set_takes(const HotSet *set, const Entry *entry) {
    return entry->weight <= set->limit / 2;
}

void hot_set_add(HotSet *set, Entry *entry) {
    hot_set_remove(set, &entry->id);
    if (!hot_set_takes(set, entry))
        return;
    while (set->weight + entry->weight > set->limit)
        drop(set, g_queue_peek_tail(&set->by_use));
    Member *member = g_new(Member, 1);
    *member = (Member){.entry = entry_ref(entry), .used_at = g_get_monotonic_time(), .link.data = member};
    g_hash_table_insert(set->members, &entry->id, member);
    g_queue_push_head_link(&set->by_use, &member->link);
    set->weight += entry->weight;
}

bool hot_set_expire(HotSet *set, int64_t before) {
    size_t weight = set->weight;
    for (Member *oldest; (oldest = g_queue_peek_tail(&set->by_use)) && oldest->used_at < before;)
        drop(set, oldest);
    return set->weight < weight;
}
