#include "server/storage/packing.h"

#include "server/common/reply_budget.h"
#include "support/compression.h"

#include <zstd.h>

enum { ROW_OVERHEAD = 256, SUMMARY_OVERHEAD = 512 };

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

/* NULL if there are none. */
static json_t *list_artifacts(const FileSet *artifacts) {
    json_t *list = artifacts->count ? json_array() : NULL;
    FOR_EACH_FILE (artifact, artifacts)
        json_array_append_new(list, json_pack("{ss sI ss}", "name", artifact->name, "size",
                                              (json_int_t)blob_size(artifact->bytes), "sha256",
                                              artifact->digest.hex));
    return list;
}

/* The artifacts and then the output lie in one row, so that none is ever evicted without the others. */
static Blob *pack_bytes(const Result *result) {
    const char *output = result->output ? blob_bytes(result->output) : "";
    size_t output_size = result->output ? blob_size(result->output) : 0, at = 0;
    if (!result->artifacts.count)
        return compression_pack(output, output_size);
    g_autofree char *all = g_try_malloc(file_set_size(&result->artifacts) + output_size + 1);
    if (!all)
        return NULL;
    FOR_EACH_FILE (artifact, &result->artifacts) {
        memcpy(all + at, blob_bytes(artifact->bytes), blob_size(artifact->bytes));
        at += blob_size(artifact->bytes);
    }
    memcpy(all + at, output, output_size);
    return compression_pack(all, at + output_size);
}

PackedEntry *entry_pack(const Entry *entry) {
    const Result *result = entry->result;
    Blob *output = result->output;
    g_autoptr(json_t) summary =
        json_pack("{ss ss ss ss ss* so* sO}", "status", status_names[result->status], "kind",
                  emit_names[result->kind], "llvm", entry->llvm, "llvm_version", entry->llvm_version,
                  "output_sha256", output ? blob_digest(output)->hex : NULL, "artifacts",
                  list_artifacts(&result->artifacts), "details", result->details);
    g_autofree char *text = json_to_text(summary);
    g_autoptr(PackedEntry) packed = g_new0(PackedEntry, 1);
    packed->id = entry->id;
    packed->summary = compression_pack(text, strlen(text));
    packed->output = pack_bytes(result);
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

static bool unpack_bytes(const Blob *packed, const json_t *artifacts, const char *output_sha256,
                         Result *result) {
    g_autoptr(Blob) all = compression_unpack(packed, NULL);
    Digest digest;
    size_t at = 0;
    for (size_t i = 0; all && i < json_array_size(artifacts); i++) {
        const json_t *artifact = json_array_get(artifacts, i);
        size_t size = (size_t)json_integer_value(json_object_get(artifact, "size"));
        if (size > blob_size(all) - at || !digest_parse(json_text_or_empty(artifact, "sha256"), &digest))
            return false;
        g_autoptr(Blob) bytes = blob_slice(all, at, size, &digest);
        g_autoptr(Problem) fault =
            file_set_add(&result->artifacts, json_text_or_empty(artifact, "name"), bytes, NULL);
        if (fault)
            return false;
        at += size;
    }
    if (all && result->status == STATUS_OK && digest_parse(output_sha256, &digest))
        result->output = blob_slice(all, at, blob_size(all) - at, &digest);
    return all && (result->output || result->status != STATUS_OK);
}

Entry *entry_unpack(const PackedEntry *packed) {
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
        json_object_update(result->details, details) != 0 ||
        !unpack_bytes(packed->output, json_object_get(summary, "artifacts"), output_sha256, result))
        return NULL;
    return entry_new(&packed->id, llvm, llvm_version, result);
}

int64_t packed_entry_size(const PackedEntry *packed) {
    return (int64_t)(blob_size(packed->summary) + blob_size(packed->output)) + ROW_OVERHEAD;
}

int64_t entry_largest_packed_size(const Entry *entry) {
    return (int64_t)(ZSTD_compressBound(entry->size) + SUMMARY_OVERHEAD) + ROW_OVERHEAD;
}

void packed_entry_free(PackedEntry *packed) {
    if (!packed)
        return;
    blob_unref(packed->summary);
    blob_unref(packed->output);
    g_free(packed);
}
