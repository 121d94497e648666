#include "support/text_file.h"

#include "support/blob.h"

#include <errno.h>

enum { LARGEST_TEXT_FILE = 16 << 20 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *text_file_read(const char *path, GError **error) {
    g_autoptr(Blob) file = blob_read_file(path, LARGEST_TEXT_FILE);
    if (!file || !g_utf8_validate_len(blob_bytes(file), blob_size(file), NULL)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot read %s: %s", path,
                    file ? "it is not text in UTF-8" : g_strerror(errno));
        return NULL;
    }
    g_autofree char *text = g_strndup(blob_bytes(file), blob_size(file));
    return g_strdup(text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
}
