/* The entries that were lately used, in memory, within a limit on their weight. Its owner does the locking.
 */
#pragma once

#include "server/storage/entry.h"

typedef struct HotSet HotSet;

HotSet *hot_set_new(size_t limit);
void hot_set_free(HotSet *set);
size_t hot_set_weight(const HotSet *set);

/* Borrowed, or NULL. Counts as a use. */
Entry *hot_set_find(HotSet *set, const EntryId *id);

/* False for an entry that would push out most others. */
bool hot_set_takes(const HotSet *set, const Entry *entry);

/* Replaces the entry of the same id, also with one that it does not take. */
void hot_set_add(HotSet *set, Entry *entry);

/* Whether it was there. */
bool hot_set_remove(HotSet *set, const EntryId *id);

/* Drops the entries that were last used before that time on the monotonic clock. Whether there were any. */
bool hot_set_expire(HotSet *set, int64_t before);
