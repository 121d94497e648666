#include "client/thinlto/module.h"

#include "client/bitstream.h"

#include <nettle/macros.h>
#include <nettle/md5.h>

enum { BLOCK_OF_METADATA = 15, CODE_OF_MODULE_HASH = 17 };
enum { NAME_OFFSET, NAME_SIZE, CONTENT = 4, LINKAGE };
enum { LINKAGE_INTERNAL = 3, LINKAGE_PRIVATE = 9 };

/* The strings of metadata lie in their block as plain bytes. */
bool module_is_pic(const Blob *bitcode) {
    static const char flag[] = "PIC Level";
    g_autoptr(GArray) blocks = bitstream_read_file(bitcode);
    const BitItem *module = bitstream_find_block(blocks, BLOCK_OF_MODULE);
    g_autoptr(GArray) items = module ? bitstream_read_block(module) : NULL;
    const BitItem *metadata = bitstream_find_block(items, BLOCK_OF_METADATA);
    return metadata && memmem(metadata->bytes, metadata->size, flag, strlen(flag));
}

/* 0 for an item that is no global. */
static guint place_of_dso_local(const BitItem *item) {
    static const guint places[] = {[CODE_OF_VARIABLE] = 15, [CODE_OF_FUNCTION] = 17, [CODE_OF_ALIAS] = 10};
    return item->values && item->values->len > LINKAGE && item->id < G_N_ELEMENTS(places) ? places[item->id]
                                                                                          : 0;
}

/* A variable names its initialiser there, and a function says whether it is a mere prototype. */
static bool is_exported_definition(const BitItem *global) {
    uint64_t linkage = BIT_VALUE(global, LINKAGE);
    return linkage != LINKAGE_INTERNAL && linkage != LINKAGE_PRIVATE &&
           (global->id == CODE_OF_ALIAS ||
            (BIT_VALUE(global, CONTENT) != 0) == (global->id == CODE_OF_VARIABLE));
}

static bool find_guid(const BitItem *global, const BitItem *names, uint64_t *guid) {
    uint64_t offset = BIT_VALUE(global, NAME_OFFSET), size = BIT_VALUE(global, NAME_SIZE);
    if (!names->bytes || offset > names->size || size > names->size - offset)
        return false;
    bool has_mark = size && names->bytes[offset] == '\1'; /* against the platform's mangling */
    struct md5_ctx hash;
    uint8_t digest[MD5_DIGEST_SIZE];
    md5_init(&hash);
    md5_update(&hash, size - has_mark, names->bytes + offset + has_mark);
    md5_digest(&hash, sizeof digest, digest);
    *guid = LE_READ_UINT64(digest);
    return true;
}

static bool read_module(const BitItem *module, const BitItem *names, bool is_first, ModuleFacts *facts) {
    g_autoptr(GArray) items = bitstream_read_block(module);
    if (!items)
        return false;
    FOR_EACH_BIT_ITEM (item, items) {
        if (is_first && item->id == CODE_OF_MODULE_HASH && item->values && item->values->len == HASH_WORDS)
            memcpy(facts->hash.words, item->values->data, sizeof facts->hash.words);
        guint place = place_of_dso_local(item);
        Summary summary = {.is_local = place && place < item->values->len && BIT_VALUE(item, place)};
        if (!place || (is_first ? summary.is_local : !is_exported_definition(item)))
            continue;
        if (!find_guid(item, names, &summary.guid))
            return false;
        if (is_first)
            g_array_append_val(facts->preemptible, summary.guid);
        else
            g_array_append_val(facts->split_off, summary);
    }
    return true;
}

void module_facts_free(ModuleFacts *facts) {
    g_array_unref(facts->preemptible);
    g_array_unref(facts->split_off);
    g_free(facts);
}

ModuleFacts *module_read_facts(const Blob *bitcode) {
    g_autoptr(GArray) blocks = bitstream_read_file(bitcode);
    const BitItem *first = bitstream_find_block(blocks, BLOCK_OF_MODULE),
                  *table = bitstream_find_block(blocks, BLOCK_OF_STRINGS);
    g_autoptr(GArray) strings = table ? bitstream_read_block(table) : NULL;
    if (!first || !strings || strings->len != 1)
        return NULL;
    g_autoptr(ModuleFacts) facts = g_new0(ModuleFacts, 1);
    facts->preemptible = g_array_new(false, false, sizeof(uint64_t));
    facts->split_off = g_array_new(false, false, sizeof(Summary));
    FOR_EACH_BIT_ITEM (block, blocks)
        if (!block->values && block->id == BLOCK_OF_MODULE &&
            !read_module(block, &g_array_index(strings, BitItem, 0), block == first, facts))
            return NULL;
    return g_steal_pointer(&facts);
}
