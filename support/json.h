/* What every program needs on top of jansson: text that may not be UTF-8, and base64. */
#pragma once

#include "support/blob.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A JSON string of any bytes: what is not UTF-8, and NUL, becomes U+FFFD. */
json_t *json_text(const char *text);
json_t *json_text_sized(const char *text, size_t size);

/* Leaves the member out when `text` is NULL or empty. */
void json_set_text(json_t *object, const char *member, const char *text);

/* NULL unless `object` is an object whose member is a string. */
const char *json_get_text(const json_t *object, const char *member);

/* The same, with "" in place of NULL. */
static inline const char *json_text_or_empty(const json_t *object, const char *member) {
    const char *text = json_get_text(object, member);
    return text ? text : "";
}

/* Between an array of strings and a list that ends in NULL. The latter is NULL if it would be empty. */
json_t *json_of_texts(char *const *texts);
GStrv json_to_texts(const json_t *array);

/* Compact, with members in the order they were set. Free it with g_free. */
char *json_to_text(const json_t *value);

json_t *json_base64(const void *bytes, size_t size);

/* NULL unless `string` is a string of valid base64. White space is skipped. */
Blob *json_base64_decode(const json_t *string);
