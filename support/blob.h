/* Immutable, reference-counted bytes that know their digest: modules and outputs.
 *
 * A small blob lies on the heap. A large one lies in a sealed memory file, so that it reaches a job as a
 * descriptor and is never copied. Any thread may use a blob. */
#pragma once

#include "support/digest.h"

#include <glib.h>

typedef struct Blob Blob;

/* Takes `bytes`, which came from g_malloc. `digest` saves hashing them, and may be NULL. */
Blob *blob_take(void *bytes, size_t size, const Digest *digest);
Blob *blob_copy(const void *bytes, size_t size);

/* Some of the bytes of `whole`, which it keeps alive. `digest` may be NULL. */
Blob *blob_slice(Blob *whole, size_t start, size_t size, const Digest *digest);

/* A copy of any size, which lies where a blob of that size belongs. NULL, with errno, on failure. */
Blob *blob_copy_any(const void *bytes, size_t size);

/* Takes a memory file and seals it. NULL, with errno, if it cannot be sealed or holds more than `limit`. */
Blob *blob_take_memory_file(int fd, size_t limit);

/* Reads to the end of a descriptor or file. NULL, with errno, on failure: EFBIG past the limit. */
Blob *blob_read(int fd, size_t limit);
Blob *blob_read_file(const char *path, size_t limit);

Blob *blob_ref(Blob *blob);
void blob_unref(Blob *blob);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blob, blob_unref)

const char *blob_bytes(const Blob *blob);
size_t blob_size(const Blob *blob);
const Digest *blob_digest(Blob *blob);

/* Whether blob_open costs no copy. */
bool blob_is_in_memory_file(const Blob *blob);

/* A new descriptor of a sealed file with these bytes, for the caller to close. -1, with errno, on failure. */
int blob_open(const Blob *blob);

/* Gathers a blob piece by piece, hashing as it goes. */
typedef struct BlobWriter BlobWriter;

BlobWriter *blob_writer_new(size_t limit);
size_t blob_writer_size(const BlobWriter *writer);

/* Before the first piece: makes room for about so many bytes, so that they are not copied as they grow. */
void blob_writer_expect(BlobWriter *writer, size_t size);

/* False, with errno, when the bytes cannot be kept: EFBIG past the limit. */
bool blob_writer_append(BlobWriter *writer, const void *bytes, size_t size);

/* Frees the writer. NULL, with errno, on failure. */
Blob *blob_writer_finish(BlobWriter *writer);
void blob_writer_free(BlobWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlobWriter, blob_writer_free)
