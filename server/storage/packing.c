#include "server/storage/packing.h"

#include "server/common/reply_budget.h"
#include "support/compression.h"

enum { ROW_OVERHEAD = 256 };

/* Over the id too, so that a damaged index cannot lead to another entry's sound bytes. */
static Digest checksum_of(const PackedEntry *packed) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, strlen(packed->id.space) + 1, (const uint8_t *)packed->id.space);
    sha256_update(&hash, DIGEST_DIGITS, (const uint8_t *)packed->id.key.hex);
    sha256_update(&hash, blob_size(packed->summary), (const uint8_t *)blob_bytes(packed->summary));
    sha256_update(&hash, blob_size(packed->output), (const uint8_t *)blob_bytes(packed->output));
    return digest_finish(&hash);
}

PackedEntry *entry_pack(const Entry *entry) {
    const Result *result = entry->result;
    Blob *output = result->output;
    g_autoptr(json_t) summary =
        json_pack("{ss ss ss ss ss* sO}", "status", status_names[result->status], "kind",
                  emit_names[result->kind], "llvm", entry->llvm, "llvm_version", entry->llvm_version,
                  "output_sha256", output ? blob_digest(output)->hex : NULL, "details", result->details);
    g_autofree char *text = json_to_text(summary);
    g_autoptr(PackedEntry) packed = g_new0(PackedEntry, 1);
    packed->id = entry->id;
    packed->summary = compression_pack(text, strlen(text));
    packed->output =
        output ? compression_pack(blob_bytes(output), blob_size(output)) : compression_pack("", 0);
    if (!packed->summary || !packed->output)
        return NULL;
    packed->checksum = checksum_of(packed);
    return g_steal_pointer(&packed);
}

static bool emit_from_name(const char *name, Emit *emit) {
    for (*emit = 0; emit_names[*emit]; (*emit)++)
        if (g_str_equal(emit_names[*emit], name))
            return true;
    return false;
}

bool packed_entry_is_sound(const PackedEntry *packed) {
    Digest checksum = checksum_of(packed);
    return g_str_equal(checksum.hex, packed->checksum.hex);
}

size_t packed_entry_weight(const PackedEntry *packed) {
    size_t summary = compression_unpacked_size(packed->summary),
           output = compression_unpacked_size(packed->output);
    return summary + output > LARGEST_FREE_REPLY ? entry_weight_of(summary, output) : 0;
}

Entry *entry_unpack(const PackedEntry *packed) {
    Digest digest;
    g_autoptr(Blob) text = compression_unpack(packed->summary, NULL);
    g_autoptr(json_t) summary =
        text ? json_loadb(blob_bytes(text), blob_size(text), JSON_ALLOW_NUL, NULL) : NULL;
    const char *status = NULL, *kind = NULL, *llvm = NULL, *llvm_version = NULL, *output_sha256 = "";
    json_t *details = NULL;
    g_autoptr(Result) result = result_new(STATUS_OK, EMIT_IR);
    if (json_unpack(summary, "{ss ss ss ss s?s so}", "status", &status, "kind", &kind, "llvm", &llvm,
                    "llvm_version", &llvm_version, "output_sha256", &output_sha256, "details",
                    &details) != 0 ||
        !status_from_name(status, &result->status) || !emit_from_name(kind, &result->kind) ||
        json_object_update(result->details, details) != 0)
        return NULL;
    if (result->status == STATUS_OK) {
        result->output =
            digest_parse(output_sha256, &digest) ? compression_unpack(packed->output, &digest) : NULL;
        if (!result->output)
            return NULL;
    }
    return entry_new(&packed->id, llvm, llvm_version, result);
}

int64_t packed_entry_size(const PackedEntry *packed) {
    return (int64_t)(blob_size(packed->summary) + blob_size(packed->output)) + ROW_OVERHEAD;
}

void packed_entry_free(PackedEntry *packed) {
    if (!packed)
        return;
    blob_unref(packed->summary);
    blob_unref(packed->output);
    g_free(packed);
}
