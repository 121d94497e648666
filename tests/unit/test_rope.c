/* A rope must give the bytes that jansson and GLib give for the whole, wherever its reader stops. */
#include "support/json.h"
#include "support/rope.h"

enum { SMALLEST_ROOM = 6, LARGEST_ROOM = 40 };

static void assert_reads_as(Rope *rope, const char *expected) {
    size_t size = strlen(expected);
    g_assert_cmpuint(rope_size(rope), ==, size);
    for (size_t room = SMALLEST_ROOM; room <= LARGEST_ROOM; room++) {
        g_autofree char *piece = g_malloc(room);
        RopePlace place = {0};
        for (size_t at = 0, count = 0; at < size; at += count) {
            count = rope_read(rope, &place, piece, MIN(room, size - at));
            g_assert_cmpuint(count, >, 0);
            g_assert_cmpmem(piece, count, expected + at, count);
        }
        g_assert_cmpuint(rope_read(rope, &place, piece, room), ==, 0);
    }
    rope_flatten(rope);
    g_assert_cmpmem(rope_bytes(rope), rope_size(rope), expected, size);
}

static void assert_quotes_as(const GString *source, Coding coding, json_t *string) {
    g_autoptr(Blob) blob = blob_copy(source->str, source->len);
    g_autoptr(Rope) rope = rope_new(NULL);
    rope_append_text(rope, "\"");
    rope_append(rope, blob, 0, source->len, coding);
    rope_append_text(rope, "\"");
    g_autofree char *expected = json_to_text(string);
    json_decref(string);
    assert_reads_as(rope, expected);
}

static void test_escapes_are_janssons(void) {
    g_autoptr(GString) text = g_string_new(NULL);
    assert_quotes_as(text, CODING_ESCAPED, json_string(""));
    for (gunichar character = 0; character < 0x300; character++)
        g_string_append_unichar(text, character);
    g_string_append(text, "\u2028\U0001F600\n");
    assert_quotes_as(text, CODING_ESCAPED, json_stringn(text->str, text->len));
}

static void test_base64_of_every_length(void) {
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (int i = 0; i < 100; i++) {
        assert_quotes_as(bytes, CODING_BASE64, json_base64(bytes->str, bytes->len));
        g_string_append_c(bytes, (char)(i * 37));
    }
}

static void test_parts_share_their_blob(void) {
    g_autoptr(Blob) blob = blob_copy("one\ntwo", 7);
    g_autoptr(Rope) whole = rope_new(blob), rest = rope_new(NULL);
    g_assert_true(rope_bytes(whole) == blob_bytes(blob));
    rope_append(whole, blob, 3, 2, CODING_ESCAPED);
    g_assert_null(rope_bytes(whole));
    rope_append_rest(rest, whole, 4);
    g_assert_cmpuint(rope_weight(rest), ==, blob_size(blob));
    assert_reads_as(rest, "two\\nt");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rope/escapes-are-janssons", test_escapes_are_janssons);
    g_test_add_func("/rope/base64-of-every-length", test_base64_of_every_length);
    g_test_add_func("/rope/parts-share-their-blob", test_parts_share_their_blob);
    return g_test_run();
}
