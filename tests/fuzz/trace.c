/* Stored traces. Each input is read as a whole trace, and as the steps in a chunk that is well packed. */
#include "schema/trace_format.h"
#include "server/storage/traces.h"
#include "support/compression.h"
#include "tests/fuzz/fuzz.h"

enum { STEPS_READ = 3 };

static void read_steps(const void *bytes, size_t size) {
    g_autoptr(Blob) trace = blob_copy(bytes, size);
    for (uint64_t number = 0; number < STEPS_READ; number++) {
        g_autoptr(Rope) text = trace_read_step(trace, number, NULL);
        if (!text)
            return;
        rope_flatten(text);
        g_autoptr(json_t) step = json_loadb(rope_bytes(text), rope_size(text), JSON_ALLOW_NUL, NULL);
        g_assert_nonnull(step);
        g_assert_cmpint(json_integer_value(json_object_get(step, "step")), ==, number);
        fuzz_check_json(step);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Blob) packed = compression_pack((const char *)data, size);
    TraceChunk chunk = {0, (uint32_t)blob_size(packed), (uint32_t)size};
    g_autoptr(GString) trace = g_string_new_len((const char *)&chunk, sizeof chunk);
    g_string_append_len(trace, blob_bytes(packed), chunk.packed_size);
    read_steps(trace->str, trace->len);
    read_steps(data, size);
    return 0;
}
