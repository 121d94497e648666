#include "server/storage/traces.h"

#include "server/jobs/trace_step.h"

#include <zstd.h>

EntryId trace_id_of(const EntryId *result) {
    g_autofree char *name = g_strconcat("trace of ", result->key.hex, NULL);
    Digest key = digest_of(name, strlen(name));
    return entry_id(result->space, &key);
}

void traces_put(Cache *cache, Entry *entry) {
    if (!entry->result->trace)
        return;
    g_autoptr(Result) holder = result_new(STATUS_OK, EMIT_NONE);
    holder->output = g_steal_pointer(&entry->result->trace);
    EntryId id = trace_id_of(&entry->id);
    g_autoptr(Entry) trace = entry_new(&id, entry->llvm, entry->llvm_version, holder);
    cache_put(cache, trace);
}

/* The packed bytes of the last chunk that starts at or before the step. */
static const char *find_chunk(const Blob *trace, uint64_t number, TraceChunk *found) {
    const char *packed = NULL;
    TraceChunk chunk;
    for (size_t at = 0; blob_size(trace) - at >= sizeof chunk; at += chunk.packed_size) {
        memcpy(&chunk, blob_bytes(trace) + at, sizeof chunk);
        at += sizeof chunk;
        if (chunk.first_step > number || chunk.packed_size > blob_size(trace) - at)
            break;
        *found = chunk;
        packed = blob_bytes(trace) + at;
    }
    return packed;
}

json_t *trace_read_step(const Blob *trace, uint64_t number) {
    TraceChunk chunk;
    const char *packed = find_chunk(trace, number, &chunk);
    g_autofree char *bytes =
        packed && chunk.unpacked_size <= LARGEST_TRACE_CHUNK ? g_try_malloc(chunk.unpacked_size) : NULL;
    if (!bytes ||
        ZSTD_decompress(bytes, chunk.unpacked_size, packed, chunk.packed_size) != chunk.unpacked_size)
        return NULL;
    size_t at = 0, size = 0;
    for (uint64_t step = chunk.first_step; step <= number; step++) {
        at += size;
        size = trace_step_size(bytes + at, chunk.unpacked_size - at, TRACE_TEXT_COUNT);
        if (!size)
            return NULL;
    }
    return trace_step_to_json(bytes + at, number, TRACE_TEXT_COUNT);
}
