/* Finds the large entries that somebody still holds, so that the next reader shares one rather than unpacks a
 * copy. It keeps none alive, and must outlive them all. Any thread may call these functions. */
#pragma once

#include "server/storage/entry.h"

typedef struct LiveSet LiveSet;

LiveSet *live_set_new(void);
void live_set_free(LiveSet *set);

/* A new reference, or NULL. */
Entry *live_set_find(LiveSet *set, const EntryId *id);

/* Replaces the entry of the same id. A small one is not kept. */
void live_set_add(LiveSet *set, Entry *entry);
void live_set_remove(LiveSet *set, const EntryId *id);
