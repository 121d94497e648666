#include "server/jobs/ptx_text.h"

enum { LONGEST_GPU = 16, LONGEST_QUOTE = 200 };

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_$%"

static const char *end_of(const Blob *ptx) {
    return blob_bytes(ptx) + blob_size(ptx);
}

/* What follows the first `mark` from `start` on, or NULL. */
static const char *after(const Blob *ptx, const char *start, const char *mark) {
    const char *found = memmem(start, (size_t)(end_of(ptx) - start), mark, strlen(mark));
    return found ? found + strlen(mark) : NULL;
}

static size_t name_length(const Blob *ptx, const char *name) {
    const char *end = name;
    while (end < end_of(ptx) && *end && strchr(NAME_CHARACTERS, *end))
        end++;
    return (size_t)(end - name);
}

bool ptx_text_is_gpu(const char *name) {
    return g_regex_match_simple("^sm_[0-9]{2,4}[a-z]?$", name, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

char *ptx_text_target(const Blob *ptx) {
    const char *name = after(ptx, blob_bytes(ptx), "\n.target ");
    g_autofree char *gpu = name ? g_strndup(name, MIN(name_length(ptx, name), LONGEST_GPU)) : NULL;
    return gpu && ptx_text_is_gpu(gpu) ? g_steal_pointer(&gpu) : NULL;
}

bool ptx_text_has_lines(const Blob *ptx) {
    return after(ptx, blob_bytes(ptx), "\n\t.file\t") != NULL;
}

char *ptx_text_line(const Blob *ptx, size_t number) {
    const char *line = blob_bytes(ptx);
    for (; line && number > 1; number--)
        line = after(ptx, line, "\n");
    if (!line)
        return NULL;
    g_autofree char *start = g_strndup(line, MIN((size_t)(end_of(ptx) - line), LONGEST_QUOTE));
    return g_strstrip(g_strdelimit(g_utf8_make_valid(start, (gssize)strcspn(start, "\n")), "\t", ' '));
}

json_t *ptx_text_order_kernels(const Blob *ptx, json_t *by_name) {
    json_t *kernels = json_array();
    for (const char *name = blob_bytes(ptx); (name = after(ptx, name, ".entry "));) {
        size_t length = name_length(ptx, name);
        json_t *resources = json_object_getn(by_name, name, length);
        if (resources)
            json_array_append_new(kernels,
                                  json_pack("{ss% sO}", "name", name, length, "resources", resources));
        json_object_deln(by_name, name, length);
    }
    return kernels;
}
