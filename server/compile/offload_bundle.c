/* The magic and the number of entries; then each entry's offset, size, length of name and name; then the
 * entries. Numbers are 64 bits, little-endian. */
#include "server/compile/offload_bundle.h"

#include <elf.h>
#include <errno.h>

#define MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define DEVICE_PREFIX "hipv4-amdgcn-amd-amdhsa--"

/* Every bundle has an entry for the host, which in HIP's is empty. */
#define HOST_ENTRY "host-x86_64-unknown-linux-gnu-"

enum { ALIGNMENT = 4096, NUMBERS_PER_ENTRY = 3, ABI_OF_CODE_OBJECT_V4 = 2 };

/* In a target id's order. Each has two bits of the ELF header's flags. */
enum { SETTING_MASK = 3, SETTING_OFF = 2, SETTING_ON = 3 };
static const struct {
    const char *name;
    int shift;
} settings[] = {{"sramecc", 10}, {"xnack", 8}};

/* The code object says which settings it needs, since the module and `features` have a say too. NULL for one
 * before version 4, which cannot tell. */
static char *target_id_of(const OffloadImage *image) {
    Elf64_Ehdr header = {0};
    if (blob_size(image->code_object) >= sizeof header)
        memcpy(&header, blob_bytes(image->code_object), sizeof header);
    if (header.e_ident[EI_ABIVERSION] < ABI_OF_CODE_OBJECT_V4)
        return NULL;
    GString *id = g_string_new_len(image->cpu, (gssize)strcspn(image->cpu, ":"));
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        unsigned setting = (GUINT32_FROM_LE(header.e_flags) >> settings[i].shift) & SETTING_MASK;
        if (setting >= SETTING_OFF)
            g_string_append_printf(id, ":%s%c", settings[i].name, setting == SETTING_ON ? '+' : '-');
    }
    return g_string_free(id, false);
}

/* Clang's rule: the ids for one processor must name the same settings, with other values. */
static bool ids_conflict(const char *a, const char *b) {
    size_t length = strcspn(a, ":");
    if (length != strcspn(b, ":") || strncmp(a, b, length) != 0)
        return false;
    g_autofree char *named_in_a = g_strdelimit(g_strdup(a), "+", '-'),
                    *named_in_b = g_strdelimit(g_strdup(b), "+", '-');
    return g_str_equal(a, b) || !g_str_equal(named_in_a, named_in_b);
}

static Problem *name_entries(const OffloadImage *images, size_t count, GPtrArray *ids) {
    for (size_t i = 0; i < count; i++) {
        char *id = target_id_of(&images[i]);
        if (!id)
            return problem_in_field("invalid_value", "code_object_version",
                                    "an offload bundle needs code object version 4 or later");
        g_ptr_array_add(ids, id);
        for (size_t j = 0; j < i; j++)
            if (ids_conflict(ids->pdata[j], id))
                return problem_with_hint(
                    problem_in_field("invalid_value", "cpu",
                                     "HIP could not choose between the code for %s and for %s",
                                     (char *)ids->pdata[j], id),
                    g_strdup("ids for one GPU must differ in the same settings, as gfx90a:xnack+ and "
                             "gfx90a:xnack- do"));
    }
    return NULL;
}

static size_t aligned(size_t size) {
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void add_number(GString *header, uint64_t number) {
    uint64_t bytes = GUINT64_TO_LE(number);
    g_string_append_len(header, (const char *)&bytes, sizeof bytes);
}

static void add_entry(GString *header, size_t offset, size_t size, const char *prefix, const char *id) {
    add_number(header, offset);
    add_number(header, size);
    add_number(header, strlen(prefix) + strlen(id));
    g_string_append(g_string_append(header, prefix), id);
}

static GString *make_header(const OffloadImage *images, const GPtrArray *ids) {
    GString *header = g_string_new(MAGIC);
    add_number(header, 1 + ids->len);
    size_t end = header->len + (1 + ids->len) * sizeof(uint64_t[NUMBERS_PER_ENTRY]) + strlen(HOST_ENTRY);
    for (guint i = 0; i < ids->len; i++)
        end += strlen(DEVICE_PREFIX) + strlen(ids->pdata[i]);
    add_entry(header, aligned(end), 0, HOST_ENTRY, "");
    for (guint i = 0; i < ids->len; i++) {
        add_entry(header, aligned(end), blob_size(images[i].code_object), DEVICE_PREFIX, ids->pdata[i]);
        end = aligned(end) + blob_size(images[i].code_object);
    }
    return header;
}

static bool append_aligned(BlobWriter *writer, const Blob *blob) {
    static const char zeros[ALIGNMENT];
    size_t gap = aligned(blob_writer_size(writer)) - blob_writer_size(writer);
    return blob_writer_append(writer, zeros, gap) &&
           blob_writer_append(writer, blob_bytes(blob), blob_size(blob));
}

Blob *offload_bundle_pack(const OffloadImage *images, size_t count, size_t limit, Problem **problem) {
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    *problem = name_entries(images, count, ids);
    if (*problem)
        return NULL;
    g_autoptr(GString) header = make_header(images, ids);
    g_autoptr(BlobWriter) writer = blob_writer_new(limit);
    bool is_written = blob_writer_append(writer, header->str, header->len);
    for (size_t i = 0; i < count && is_written; i++)
        is_written = append_aligned(writer, images[i].code_object);
    Blob *bundle = is_written ? blob_writer_finish(g_steal_pointer(&writer)) : NULL;
    if (!bundle)
        *problem =
            errno == EFBIG
                ? problem_new(400, "output_too_large",
                              "the offload bundle passes the server's limit of %zu bytes", limit)
                : problem_new(503, "overloaded", "cannot make the offload bundle: %s", g_strerror(errno));
    return bundle;
}
