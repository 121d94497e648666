/* The file of tokens. */
#include "server/access/tokens.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

#define SECRET "a-secret-of-the-seeds"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Blob) contents = blob_copy(data, size);
    int fd = blob_open(contents);
    g_autofree char *path = g_strdup_printf("/dev/fd/%d", fd);
    g_autoptr(GError) error = NULL;
    Tokens *tokens = tokens_read(path, NULL, &error);
    g_assert_true(tokens ? !error : error && !strstr(error->message, SECRET));
    const Caller *caller = tokens ? tokens_find(tokens, SECRET) : NULL;
    if (caller)
        g_assert_true(name_is_valid(caller->owner.name) && name_is_valid(caller->space) &&
                      caller->owner.jobs > 0);
    g_assert_null(tokens ? tokens_find(tokens, "") : NULL);
    tokens_free(tokens);
    close(fd);
    return 0;
}
