#include "support/io.h"
#include "support/json.h"
#include "support/nearest.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static void test_digest(void) {
    Digest digest = digest_of("abc", 3), parsed;
    g_assert_cmpstr(digest.hex, ==, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    g_autofree char *upper = g_ascii_strup(digest.hex, -1);
    g_autofree char *longer = g_strconcat(digest.hex, "/", NULL);
    g_assert_true(digest_parse(upper, &parsed));
    g_assert_cmpstr(parsed.hex, ==, digest.hex);
    g_assert_false(digest_parse(upper + 1, &parsed));
    g_assert_false(digest_parse(longer, &parsed));
}

static void test_blobs_of_any_size_cross_a_socket_sealed(void) {
    const size_t sizes[] = {0, 1, 1 << 20, (1 << 20) + 1, 3 << 20};
    int pair[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair));
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        size_t size = sizes[i], half = size / 2;
        g_autofree char *bytes = g_strnfill(size, 'a');
        memset(bytes, 'b', half);
        BlobWriter *writer = blob_writer_new(size);
        g_assert_true(blob_writer_append(writer, bytes, half));
        g_assert_true(blob_writer_append(writer, bytes + half, size - half));
        g_assert_false(blob_writer_append(writer, "x", 1));
        g_assert_cmpint(errno, ==, EFBIG);
        g_autoptr(Blob) blob = blob_writer_finish(writer);

        Descriptors sent = {.fds = {blob_open(blob)}, .count = 1}, received;
        char note = 0;
        g_assert_true(io_send(pair[0], "!", 1, &sent));
        io_close_all(&sent);
        g_assert_cmpint(io_receive(pair[1], &note, 1, &received), ==, 1);
        g_assert_cmpuint(received.count, ==, 1);
        g_assert_false(io_write_all(received.fds[0], "x", 1));
        g_autoptr(Blob) copy = blob_take_memory_file(received.fds[0], size);
        g_assert_cmpmem(blob_bytes(copy), blob_size(copy), bytes, size);
        g_assert_cmpmem(blob_digest(copy), sizeof(Digest), blob_digest(blob), sizeof(Digest));
    }
    close(pair[0]);
    close(pair[1]);
}

static void test_a_memory_file_past_its_limit_is_refused(void) {
    g_autoptr(Blob) blob = blob_copy("abc", 3);
    g_assert_null(blob_take_memory_file(blob_open(blob), 2));
    g_assert_cmpint(errno, ==, EFBIG);
}

static void test_any_bytes_become_json_text(void) {
    g_autoptr(json_t) text = json_text_sized("a\xff-\0é", 6);
    g_assert_cmpstr(json_string_value(text), ==, "a\uFFFD-\uFFFDé");
}

static void test_base64(void) {
    g_autoptr(json_t) encoded = json_base64("\0\xff\x10!", 4);
    g_assert_cmpstr(json_string_value(encoded), ==, "AP8QIQ==");
    g_autoptr(json_t) wrapped = json_string("AP8Q\r\nIQ==\n");
    g_autoptr(Blob) decoded = json_base64_decode(wrapped);
    g_assert_cmpmem(blob_bytes(decoded), blob_size(decoded), "\0\xff\x10!", 4);
    g_autoptr(json_t) damaged = json_string("AP8*IQ==");
    g_assert_null(json_base64_decode(damaged));
    g_assert_null(json_base64_decode(json_true()));
}

static void test_nearest(void) {
    const char *const names[] = {"sroa", "gvn", "instcombine", NULL};
    g_autofree char *swapped = nearest_hint_among("gnv", names);
    g_autofree char *shouted = nearest_hint_among("INSTCOMBIN", names);
    g_assert_cmpstr(swapped, ==, "did you mean 'gvn'?");
    g_assert_cmpstr(shouted, ==, "did you mean 'instcombine'?");
    g_assert_null(nearest_hint_among("gvn", names + 3));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/digest/forms", test_digest);
    g_test_add_func("/blob/crosses-a-socket", test_blobs_of_any_size_cross_a_socket_sealed);
    g_test_add_func("/blob/limit", test_a_memory_file_past_its_limit_is_refused);
    g_test_add_func("/json/text", test_any_bytes_become_json_text);
    g_test_add_func("/json/base64", test_base64);
    g_test_add_func("/nearest/hints", test_nearest);
    return g_test_run();
}
