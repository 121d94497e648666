#include "client/thinlto/index.h"

#include "client/bitstream.h"

enum { BLOCK_OF_PATHS = 19, CODE_OF_PATH = 1, PATH_START = 1 /* after the module's number */ };

char *index_name_of(size_t rank) {
    return g_strdup_printf("module-%05zu.bc", rank);
}

/* lld 22 writes a byte above 127 with its sign, which sets bits of up to three bytes after it. */
static bool spells(const BitItem *record, const char *path) {
    enum { SPOILT_BYTES = 3 };
    size_t spoilt_until = 0, length = strlen(path);
    if (record->values->len != PATH_START + length)
        return false;
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = (uint8_t)path[i];
        if (i >= spoilt_until && BIT_VALUE(record, PATH_START + i) != byte)
            return false;
        spoilt_until = byte > INT8_MAX ? i + 1 + SPOILT_BYTES : spoilt_until;
    }
    return spoilt_until <= length;
}

static bool rename_paths(const GArray *records, const GPtrArray *paths) {
    guint rank = 0;
    FOR_EACH_BIT_ITEM (record, records) {
        if (!record->values || record->id != CODE_OF_PATH)
            continue;
        if (rank == paths->len || !spells(record, paths->pdata[rank]))
            return false;
        g_autofree char *name = index_name_of(rank++);
        bitstream_set_text(record, PATH_START, name);
    }
    return rank == paths->len;
}

Blob *index_rename_modules(const Blob *index, const GPtrArray *sorted_paths) {
    g_autoptr(GArray) blocks = bitstream_read_file(index);
    BitItem *module = bitstream_find_block(blocks, BLOCK_OF_MODULE);
    g_autoptr(GArray) items = module ? bitstream_read_block(module) : NULL;
    BitItem *table = bitstream_find_block(items, BLOCK_OF_PATHS);
    g_autoptr(GArray) records = table ? bitstream_read_block(table) : NULL;
    if (!records || !rename_paths(records, sorted_paths))
        return NULL;
    g_autoptr(GByteArray) G_GNUC_UNUSED new_table = bitstream_fill_block(table, records);
    g_autoptr(GByteArray) G_GNUC_UNUSED new_module = bitstream_fill_block(module, items);
    return bitstream_write_file(blocks);
}
