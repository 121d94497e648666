/* zstd, for uploads and for what the stores keep. */
#pragma once

#include "support/blob.h"

/* NULL if there is no memory for it. */
Blob *compression_pack(const char *bytes, size_t size);

/* What unpacking would give, or 0 if that cannot be told. */
size_t compression_unpacked_size(const Blob *packed);

/* NULL if `packed` is damaged. `digest` saves hashing the bytes, and may be NULL. */
Blob *compression_unpack(const Blob *packed, const Digest *digest);
