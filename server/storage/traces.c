#include "server/storage/traces.h"

#include "schema/trace_step.h"

#include <zstd.h>

EntryId trace_id_of(const EntryId *result) {
    return entry_id_of_kind(result->space, "trace", &result->key);
}

void traces_put(Cache *cache, const EntryId *result, Blob *trace) {
    EntryId id = trace_id_of(result);
    g_autoptr(Entry) entry = entry_of_bytes(&id, trace);
    cache_put(cache, entry);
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

static Blob *unpack_chunk(const char *packed, const TraceChunk *chunk) {
    g_autofree char *bytes = g_try_malloc(chunk->unpacked_size);
    if (!bytes ||
        ZSTD_decompress(bytes, chunk->unpacked_size, packed, chunk->packed_size) != chunk->unpacked_size)
        return NULL;
    return blob_take(g_steal_pointer(&bytes), chunk->unpacked_size, NULL);
}

/* A text that is not UTF-8 needs a copy, in which a byte may take three. */
static bool append_string(Rope *json, Blob *steps, size_t start, size_t size, Claim *claim) {
    const char *text = blob_bytes(steps) + start;
    if (g_utf8_validate_len(text, size, NULL)) {
        rope_append(json, steps, start, size, CODING_ESCAPED);
        return true;
    }
    if (!claim_reserve(claim, rope_weight(json) + blob_size(steps) + 3 * size))
        return false;
    char *valid = g_utf8_make_valid(text, (gssize)size);
    g_autoptr(Blob) copy = blob_take(valid, strlen(valid), NULL);
    rope_append(json, copy, 0, blob_size(copy), CODING_ESCAPED);
    return true;
}

static Rope *step_to_json(Blob *steps, size_t at, uint64_t number, Claim *claim) {
    TraceStep step;
    memcpy(&step, blob_bytes(steps) + at, sizeof step);
    g_autoptr(json_t) names = trace_step_to_json(blob_bytes(steps) + at, number, TRACE_BEFORE);
    g_autofree char *front = json_to_text(names);
    front[strlen(front) - strlen("}")] = '\0';
    g_autoptr(Rope) json = rope_new(NULL);
    rope_append_text(json, front);
    at += sizeof step;
    for (TraceText text = 0; text < TRACE_TEXT_COUNT; at += step.sizes[text++]) {
        if (text < TRACE_BEFORE || !(step.sizes[text] || step.flags & TRACE_CHANGED))
            continue;
        rope_append_text(json, text == TRACE_BEFORE ? ",\"before\":\"" : ",\"after\":\"");
        if (!append_string(json, steps, at, step.sizes[text], claim))
            return NULL;
        rope_append_text(json, "\"");
    }
    rope_append_text(json, "}\n");
    return g_steal_pointer(&json);
}

Rope *trace_read_step(const Blob *trace, uint64_t number, Claim *claim) {
    TraceChunk chunk;
    const char *packed = find_chunk(trace, number, &chunk);
    if (!packed || chunk.unpacked_size > LARGEST_TRACE_CHUNK ||
        !claim_reserve(claim, blob_size(trace) + chunk.unpacked_size))
        return NULL;
    g_autoptr(Blob) steps = unpack_chunk(packed, &chunk);
    if (!steps)
        return NULL;
    size_t at = 0, size = 0;
    for (uint64_t step = chunk.first_step; step <= number; step++) {
        at += size;
        size = trace_step_size(blob_bytes(steps) + at, blob_size(steps) - at, TRACE_TEXT_COUNT);
        if (!size)
            return NULL;
    }
    return step_to_json(steps, at, number, claim);
}
