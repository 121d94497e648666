#include "support/rope.h"

#include <nettle/base64.h>

typedef struct {
    Blob *blob;
    size_t start, size, coded_size;
    Coding coding;
} Part;

struct Rope {
    GArray *parts;
    size_t size;
};

/* jansson escapes only whole strings, and too slowly to do it once for the length and again for the bytes. */
static const char escapes[256][sizeof "\\u0000"] = {
    "\\u0000", "\\u0001", "\\u0002", "\\u0003", "\\u0004",      "\\u0005",       "\\u0006",
    "\\u0007", "\\b",     "\\t",     "\\n",     "\\u000B",      "\\f",           "\\r",
    "\\u000E", "\\u000F", "\\u0010", "\\u0011", "\\u0012",      "\\u0013",       "\\u0014",
    "\\u0015", "\\u0016", "\\u0017", "\\u0018", "\\u0019",      "\\u001A",       "\\u001B",
    "\\u001C", "\\u001D", "\\u001E", "\\u001F", ['"'] = "\\\"", ['\\'] = "\\\\",
};

static const uint8_t *source_of(const Part *part) {
    return (const uint8_t *)blob_bytes(part->blob) + part->start;
}

static const Part *part_at(const Rope *rope, size_t index) {
    return &g_array_index(rope->parts, Part, index);
}

static void clear_part(void *part) {
    blob_unref(((Part *)part)->blob);
}

Rope *rope_new(Blob *blob) {
    Rope *rope = g_atomic_rc_box_new0(Rope);
    rope->parts = g_array_new(false, false, sizeof(Part));
    g_array_set_clear_func(rope->parts, clear_part);
    if (blob)
        rope_append(rope, blob, 0, blob_size(blob), CODING_PLAIN);
    return rope;
}

Rope *rope_ref(Rope *rope) {
    return g_atomic_rc_box_acquire(rope);
}

static void clear_rope(void *rope) {
    g_array_unref(((Rope *)rope)->parts);
}

void rope_unref(Rope *rope) {
    if (rope)
        g_atomic_rc_box_release_full(rope, clear_rope);
}

static size_t measure(const Part *part) {
    if (part->coding != CODING_ESCAPED)
        return part->coding == CODING_BASE64 ? BASE64_ENCODE_RAW_LENGTH(part->size) : part->size;
    size_t size = part->size;
    for (const uint8_t *at = source_of(part), *end = at + part->size; at < end; at++)
        if (*escapes[*at])
            size += strlen(escapes[*at]) - 1;
    return size;
}

static void add_part(Rope *rope, Part part) {
    part.blob = blob_ref(part.blob);
    g_array_append_val(rope->parts, part);
    rope->size += part.coded_size;
}

void rope_append(Rope *rope, Blob *blob, size_t start, size_t size, Coding coding) {
    Part part = {.blob = blob, .start = start, .size = size, .coding = coding};
    part.coded_size = measure(&part);
    add_part(rope, part);
}

void rope_append_text(Rope *rope, const char *text) {
    g_autoptr(Blob) blob = blob_copy(text, strlen(text));
    rope_append(rope, blob, 0, blob_size(blob), CODING_PLAIN);
}

void rope_append_members(Rope *rope, const json_t *object) {
    if (!json_object_size(object))
        return;
    char *text = json_to_text(object);
    *text = ',';
    g_autoptr(Blob) members = blob_take(text, strlen(text), NULL);
    rope_append(rope, members, 0, blob_size(members) - strlen("}"), CODING_PLAIN);
}

void rope_append_rest(Rope *rope, const Rope *other, size_t skipped) {
    const Part *first = part_at(other, 0);
    rope_append(rope, first->blob, first->start + skipped, first->size - skipped, CODING_PLAIN);
    for (size_t i = 1; i < other->parts->len; i++)
        add_part(rope, *part_at(other, i));
}

void rope_flatten(Rope *rope) {
    char *bytes = g_malloc(rope->size + 1);
    size_t size = rope_read(rope, &(RopePlace){0}, bytes, rope->size);
    g_autoptr(Blob) blob = blob_take(bytes, size, NULL);
    g_array_set_size(rope->parts, 0);
    rope->size = 0;
    rope_append(rope, blob, 0, size, CODING_PLAIN);
}

size_t rope_size(const Rope *rope) {
    return rope->size;
}

size_t rope_weight(const Rope *rope) {
    size_t weight = 0;
    for (size_t i = 0; i < rope->parts->len; i++) {
        size_t first = 0;
        while (part_at(rope, first)->blob != part_at(rope, i)->blob)
            first++;
        weight += first == i ? blob_size(part_at(rope, i)->blob) : 0;
    }
    return weight;
}

const char *rope_bytes(const Rope *rope) {
    if (!rope->size)
        return "";
    const Part *first = part_at(rope, 0);
    return rope->parts->len == 1 && first->coding == CODING_PLAIN ? (const char *)source_of(first) : NULL;
}

/* Each of these lowers *size to the bytes that it took, and returns those that it wrote. */

static size_t write_plain(const uint8_t *source, size_t *size, char *bytes, size_t room) {
    *size = MIN(*size, room);
    memcpy(bytes, source, *size);
    return *size;
}

static size_t write_escaped(const uint8_t *source, size_t *size, char *bytes, size_t room) {
    size_t taken = 0, written = 0;
    for (size_t available = *size; taken < available && written < room; taken++) {
        const char *escape = escapes[source[taken]];
        if (!*escape) {
            bytes[written++] = (char)source[taken];
            continue;
        }
        if (strlen(escape) > room - written)
            break;
        while (*escape)
            bytes[written++] = *escape++;
    }
    *size = taken;
    return written;
}

static size_t write_base64(const uint8_t *source, size_t *size, char *bytes, size_t room) {
    *size = MIN(*size, room / 4 * 3);
    base64_encode_raw(bytes, *size, source);
    return BASE64_ENCODE_RAW_LENGTH(*size);
}

size_t rope_read(const Rope *rope, RopePlace *place, char *bytes, size_t room) {
    static size_t (*const writers[])(const uint8_t *, size_t *, char *, size_t) = {
        [CODING_PLAIN] = write_plain, [CODING_ESCAPED] = write_escaped, [CODING_BASE64] = write_base64};
    size_t written = 0;
    while (place->part < rope->parts->len) {
        const Part *part = part_at(rope, place->part);
        size_t size = part->size - place->offset;
        written +=
            writers[part->coding](source_of(part) + place->offset, &size, bytes + written, room - written);
        place->offset += size;
        if (place->offset < part->size)
            break;
        *place = (RopePlace){.part = place->part + 1};
    }
    return written;
}
