/* Bytes made of parts of blobs, each encoded only as it is read, so that JSON can carry a large blob without
 * a copy. Reference-counted. Once it is built, any thread may read a rope. */
#pragma once

#include "support/json.h"

typedef struct Rope Rope;

typedef enum {
    CODING_PLAIN,
    CODING_ESCAPED, /* valid UTF-8, as jansson writes it between a string's quotes */
    CODING_BASE64,
} Coding;

/* It holds all of `blob`, or nothing if that is NULL. */
Rope *rope_new(Blob *blob);
Rope *rope_ref(Rope *rope);
void rope_unref(Rope *rope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rope, rope_unref)

void rope_append(Rope *rope, Blob *blob, size_t start, size_t size, Coding coding);
void rope_append_text(Rope *rope, const char *text);

/* The members of a JSON object, each after a comma, and no braces. */
void rope_append_members(Rope *rope, const json_t *object);

/* All of `other` but its first `skipped` bytes, which must lie in a plain first part. */
void rope_append_rest(Rope *rope, const Rope *other, size_t skipped);

/* Encodes it all into one blob, and lets go of the others. */
void rope_flatten(Rope *rope);

/* The bytes that reading it gives, and those of the blobs that it keeps alive. */
size_t rope_size(const Rope *rope);
size_t rope_weight(const Rope *rope);

/* NULL unless its bytes lie ready in one place. */
const char *rope_bytes(const Rope *rope);

/* Starts as all zero. */
typedef struct {
    size_t part, offset;
} RopePlace;

/* An escape or a group of base64 is never split, so 0 means the end only if `room` is at least 6 or all that
 * is left. */
size_t rope_read(const Rope *rope, RopePlace *place, char *bytes, size_t room);
