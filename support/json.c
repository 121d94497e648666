#include "support/json.h"

#include <nettle/base64.h>

json_t *json_text(const char *text) {
    return json_text_sized(text, strlen(text));
}

json_t *json_text_sized(const char *text, size_t size) {
    g_autofree char *valid = g_utf8_make_valid(size ? text : "", (gssize)size);
    return json_string_nocheck(valid);
}

void json_set_text(json_t *object, const char *member, const char *text) {
    if (text && *text)
        json_object_set_new(object, member, json_text(text));
}

const char *json_get_text(const json_t *object, const char *member) {
    return json_string_value(json_object_get(object, member));
}

static int append_to_string(const char *bytes, size_t size, void *string) {
    g_string_append_len(string, bytes, (gssize)size);
    return 0;
}

char *json_to_text(const json_t *value) {
    GString *text = g_string_new(NULL);
    json_dump_callback(value, append_to_string, text,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
    return g_string_free(text, false);
}

json_t *json_base64(const void *bytes, size_t size) {
    g_autofree char *text = g_base64_encode(bytes, size);
    return json_string_nocheck(text);
}

Blob *json_base64_decode(const json_t *string) {
    size_t length = json_string_length(string), size = 0;
    g_autofree uint8_t *bytes = g_malloc(BASE64_DECODE_LENGTH(length) + 1);
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    if (!json_is_string(string) ||
        !base64_decode_update(&decoder, &size, bytes, length, json_string_value(string)) ||
        !base64_decode_final(&decoder))
        return NULL;
    return blob_take(g_steal_pointer(&bytes), size, NULL);
}

json_t *json_of_texts(char *const *texts) {
    json_t *array = json_array();
    for (; texts && *texts; texts++)
        json_array_append_new(array, json_text(*texts));
    return array;
}

GStrv json_to_texts(const json_t *array) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            g_strv_builder_add(builder, json_string_value(json_array_get(array, i)));
    g_auto(GStrv) texts = g_strv_builder_end(builder);
    return *texts ? g_steal_pointer(&texts) : NULL;
}
