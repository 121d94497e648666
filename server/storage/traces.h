/* The texts of traces. Each is an entry of the cache beside its result, so that it is there for a crash too.
 */
#pragma once

#include "server/storage/cache.h"

void traces_put(Cache *cache, const EntryId *result, Blob *trace);

EntryId trace_id_of(const EntryId *result);

/* The JSON of one step. NULL if the trace has none of that number, or makes no sense, since a job wrote it;
 * or if `claim` is refused the memory to unpack it. */
Rope *trace_read_step(const Blob *trace, uint64_t number, Claim *claim);
