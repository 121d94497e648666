#include "support/text_file.h"

#include "support/blob.h"
#include "support/text.h"

#include <errno.h>

enum { LARGEST_TEXT_FILE = 16 << 20 };

char *text_file_read(const char *path, GError **error) {
    g_autoptr(Blob) file = blob_read_file(path, LARGEST_TEXT_FILE);
    if (!file || !g_utf8_validate_len(blob_bytes(file), blob_size(file), NULL)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot read %s: %s", path,
                    file ? "it is not text in UTF-8" : g_strerror(errno));
        return NULL;
    }
    size_t skipped = text_mark_size(blob_bytes(file), blob_size(file));
    return g_strndup(blob_bytes(file) + skipped, blob_size(file) - skipped);
}
