/* The file of settings. */
#include "server/common/config_file.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Blob) contents = blob_copy(data, size);
    int fd = blob_open(contents);
    g_autofree char *path = g_strdup_printf("/dev/fd/%d", fd);
    g_autoptr(GError) error = NULL;
    g_autoptr(GHashTable) values =
        config_file_read(path, (const char *[]){"tokens", "allow-host", NULL}, &error);
    g_assert_true(!values != !error);
    const char *tokens = values ? g_hash_table_lookup(values, "tokens") : NULL;
    if (values && memmem(data, size, "\rtokens =", strlen("\rtokens =")))
        g_assert_nonnull(tokens);
    g_assert_null(tokens ? strpbrk(tokens, "\r\n") : NULL);
    close(fd);
    return 0;
}
