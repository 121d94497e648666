#include "server/storage/kept_files.h"

#include "support/compression.h"

bool kept_files_pack(const FileSet *files, FileSet *packed) {
    FOR_EACH_FILE (file, files) {
        if (file_set_find(packed, file->digest.hex))
            continue;
        g_autoptr(Blob) bytes =
            file->bytes ? compression_pack(blob_bytes(file->bytes), blob_size(file->bytes)) : NULL;
        g_autoptr(Problem) fault = bytes ? file_set_add(packed, file->digest.hex, bytes, NULL) : NULL;
        if (!bytes || fault)
            return false;
    }
    return true;
}

Blob *kept_file_unpack(const Blob *packed, const Digest *digest) {
    g_autoptr(Blob) bytes = packed ? compression_unpack(packed, NULL) : NULL;
    return bytes && g_str_equal(blob_digest(bytes)->hex, digest->hex) ? g_steal_pointer(&bytes) : NULL;
}

Problem *kept_files_read(FileSet *files, KeptFileReader *read, const void *owner) {
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_FILE (file, files) {
        Blob *earlier = g_hash_table_lookup(known, file->digest.hex);
        Problem *problem = earlier ? NULL : read(owner, &file->digest, &file->bytes);
        if (problem)
            return problem;
        if (earlier)
            file->bytes = blob_ref(earlier);
        g_hash_table_insert(known, file->digest.hex, file->bytes);
    }
    return NULL;
}
