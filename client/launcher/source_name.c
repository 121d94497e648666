#include "client/launcher/source_name.h"

#include "client/bitstream.h"

enum { BLOCK_OF_OFFSETS = 14, BLOCK_OF_SYMBOLS = 25 };
enum { CODE_OF_COMDAT = 12, CODE_OF_OFFSET = 13, CODE_OF_SOURCE = 16, CODE_OF_IFUNC = 18 };

/* Its first two values say where its name lies among the strings. */
static bool has_name(const BitItem *record) {
    uint64_t code = record->id;
    return record->values->len >= 2 &&
           (code == CODE_OF_VARIABLE || code == CODE_OF_FUNCTION || code == CODE_OF_COMDAT ||
            code == CODE_OF_ALIAS || code == CODE_OF_IFUNC);
}

/* The offsets of the functions would be wrong now, and LLVM finds them without. Returns where the last name
 * ends. */
static uint64_t edit_module(GArray *items, const char *name) {
    uint64_t names_end = 0;
    for (guint i = items->len; i-- > 0;) {
        BitItem *item = &g_array_index(items, BitItem, i);
        if (item->id == (item->values ? CODE_OF_OFFSET : BLOCK_OF_OFFSETS))
            g_array_remove_index(items, i);
        else if (item->values && item->id == CODE_OF_SOURCE)
            bitstream_set_text(item, 0, name);
        else if (item->values && has_name(item))
            names_end = MAX(names_end, BIT_VALUE(item, 0) + BIT_VALUE(item, 1));
    }
    return names_end;
}

Blob *source_name_replace(const Blob *bitcode, const char *name) {
    g_autoptr(GArray) blocks = bitstream_read_file(bitcode);
    /* Only linkers read the table of symbols. Its strings, with the path among them, follow the module's. */
    const BitItem *symbols = bitstream_find_block(blocks, BLOCK_OF_SYMBOLS);
    if (symbols)
        g_array_remove_index(blocks, (guint)(symbols - (BitItem *)blocks->data));
    BitItem *module = bitstream_find_block(blocks, BLOCK_OF_MODULE),
            *table = bitstream_find_block(blocks, BLOCK_OF_STRINGS);
    g_autoptr(GArray) items = module ? bitstream_read_block(module) : NULL,
                      strings = table ? bitstream_read_block(table) : NULL;
    if (!items || !strings || strings->len != 1 || !g_array_index(strings, BitItem, 0).values)
        return NULL;
    BitItem *all = &g_array_index(strings, BitItem, 0);
    uint64_t names_end = edit_module(items, name);
    all->size = MIN(all->size, names_end);
    g_autoptr(GByteArray) G_GNUC_UNUSED new_strings = bitstream_fill_block(table, strings);
    g_autoptr(GByteArray) G_GNUC_UNUSED new_module = bitstream_fill_block(module, items);
    return bitstream_write_file(blocks);
}
