#include "support/compression.h"

#include <zstd.h>

/* The fastest level, since it shares the cores with compilers. */
enum { COMPRESSION_LEVEL = 1 };

Blob *compression_pack(const char *bytes, size_t size) {
    size_t room = ZSTD_compressBound(size);
    g_autofree char *packed = g_try_malloc(room);
    if (!packed)
        return NULL;
    size_t used = ZSTD_compress(packed, room, bytes, size, COMPRESSION_LEVEL);
    return ZSTD_isError(used) ? NULL : blob_take(g_realloc(g_steal_pointer(&packed), used), used, NULL);
}

size_t compression_unpacked_size(const Blob *packed) {
    unsigned long long size = ZSTD_getFrameContentSize(blob_bytes(packed), blob_size(packed));
    return size < ZSTD_CONTENTSIZE_ERROR ? size : 0;
}

Blob *compression_unpack(const Blob *packed, const Digest *digest) {
    unsigned long long size = ZSTD_getFrameContentSize(blob_bytes(packed), blob_size(packed));
    g_autofree char *bytes = size < ZSTD_CONTENTSIZE_ERROR ? g_try_malloc(size + 1) : NULL;
    if (!bytes || ZSTD_decompress(bytes, size, blob_bytes(packed), blob_size(packed)) != size)
        return NULL;
    return blob_take(g_steal_pointer(&bytes), size, digest);
}
