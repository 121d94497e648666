/* The files that a crash record or a link keeps, on their way into the database and out of it. */
#pragma once

#include "schema/file_set.h"

/* Each different content of `files` once: compressed, and named by the digest that it has unpacked. False if
 * one lacks its bytes, or there is no memory. */
bool kept_files_pack(const FileSet *files, FileSet *packed);

/* NULL if `packed` is NULL, or is not the content with this digest. */
Blob *kept_file_unpack(const Blob *packed, const Digest *digest);

/* Gives the stored content with this digest in *bytes, or else returns why not. */
typedef Problem *KeptFileReader(const void *owner, const Digest *digest, Blob **bytes);

/* Gives every file its bytes, and reads each different content once. */
Problem *kept_files_read(FileSet *files, KeptFileReader *read, const void *owner);
