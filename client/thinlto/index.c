#include "client/thinlto/index.h"

#include "client/bitstream.h"

enum {
    BLOCK_OF_PATHS = 19,
    CODE_OF_PATH = 1,
    CODE_OF_HASH = 2,
    PATH_START = 1 /* after the module's number */
};
enum { BLOCK_OF_SUMMARIES = 20, CODE_OF_GUID = 16 };
enum { SUMMARY_OF_FUNCTION = 5, SUMMARY_OF_VARIABLE = 6, SUMMARY_OF_ALIAS = 8 };
enum { VALUE_NUMBER, SUMMARY_MODULE, SUMMARY_FLAGS, GUID_HIGH = 1, GUID_LOW };
enum { FLAG_LIVE = 1 << 5, FLAG_DSO_LOCAL = 1 << 6, HALF_BITS = 32 };

/* An index, with one of its blocks read. */
typedef struct {
    GArray *blocks, *items, *records;
    BitItem *module, *block;
} Opened;

static void opened_clear(Opened *opened) {
    g_clear_pointer(&opened->records, g_array_unref);
    g_clear_pointer(&opened->items, g_array_unref);
    g_clear_pointer(&opened->blocks, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Opened, opened_clear)

/* Its `records` are NULL if the index is not well formed. */
static Opened open_block(const Blob *index, uint64_t id) {
    Opened opened = {.blocks = bitstream_read_file(index)};
    opened.module = bitstream_find_block(opened.blocks, BLOCK_OF_MODULE);
    opened.items = opened.module ? bitstream_read_block(opened.module) : NULL;
    opened.block = bitstream_find_block(opened.items, id);
    opened.records = opened.block ? bitstream_read_block(opened.block) : NULL;
    return opened;
}

static Blob *write_index(const Opened *opened) {
    g_autoptr(GByteArray) G_GNUC_UNUSED new_block = bitstream_fill_block(opened->block, opened->records);
    g_autoptr(GByteArray) G_GNUC_UNUSED new_module = bitstream_fill_block(opened->module, opened->items);
    return bitstream_write_file(opened->blocks);
}

char *index_name_of(size_t rank) {
    return g_strdup_printf("module-%05zu.bc", rank);
}

static bool spells(const BitItem *record, const char *path) {
    size_t length = strlen(path);
    bool is_equal = record->values->len == PATH_START + length;
    for (size_t i = 0; is_equal && i < length; i++)
        is_equal = BIT_VALUE(record, PATH_START + i) == (uint8_t)path[i];
    return is_equal;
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
    g_auto(Opened) paths = open_block(index, BLOCK_OF_PATHS);
    return paths.records && rename_paths(paths.records, sorted_paths) ? write_index(&paths) : NULL;
}

/* A module's number is its rank. */
Blob *index_replace_modules(const Blob *index, const GPtrArray *sorted_paths, const ModuleHash *hashes) {
    g_auto(Opened) paths = open_block(index, BLOCK_OF_PATHS);
    if (!paths.block)
        return NULL;
    g_clear_pointer(&paths.records, g_array_unref);
    paths.records = bitstream_new_items();
    for (guint rank = 0; rank < sorted_paths->len; rank++) {
        bitstream_set_text(bitstream_add_record(paths.records, CODE_OF_PATH, &(uint64_t){rank}, 1),
                           PATH_START, sorted_paths->pdata[rank]);
        bitstream_add_record(paths.records, CODE_OF_HASH, hashes[rank].words, HASH_WORDS);
    }
    return write_index(&paths);
}

static bool is_guid(const BitItem *record) {
    return record->id == CODE_OF_GUID && record->values && record->values->len == GUID_LOW + 1;
}

static bool is_summary(const BitItem *record) {
    return (record->id == SUMMARY_OF_FUNCTION || record->id == SUMMARY_OF_VARIABLE ||
            record->id == SUMMARY_OF_ALIAS) &&
           record->values && record->values->len > SUMMARY_FLAGS;
}

static GArray *summaries_in(const GArray *records) {
    g_autoptr(GHashTable) by_number = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GArray) summaries = g_array_new(false, false, sizeof(Summary));
    FOR_EACH_BIT_ITEM (record, records) {
        if (is_guid(record))
            g_hash_table_insert(by_number, &BIT_VALUE(record, VALUE_NUMBER), record);
        if (!is_summary(record))
            continue;
        const BitItem *named = g_hash_table_lookup(by_number, &BIT_VALUE(record, VALUE_NUMBER));
        if (!named)
            return NULL;
        const Summary summary = {BIT_VALUE(named, GUID_HIGH) << HALF_BITS | BIT_VALUE(named, GUID_LOW),
                                 BIT_VALUE(record, SUMMARY_FLAGS) & FLAG_DSO_LOCAL};
        g_array_append_val(summaries, summary);
    }
    return g_steal_pointer(&summaries);
}

GArray *index_summaries(const Blob *index) {
    g_auto(Opened) opened = open_block(index, BLOCK_OF_SUMMARIES);
    return opened.records ? summaries_in(opened.records) : NULL;
}

static bool find_module_number(const Blob *index, size_t rank, uint64_t *number) {
    g_auto(Opened) paths = open_block(index, BLOCK_OF_PATHS);
    if (paths.records)
        FOR_EACH_BIT_ITEM (record, paths.records)
            if (record->id == CODE_OF_PATH && record->values && record->values->len && rank-- == 0) {
                *number = BIT_VALUE(record, 0);
                return true;
            }
    return false;
}

/* Each gets the summary of a variable in the back end's own module. So nothing is imported for it, and a
 * declaration takes no more from it than dso_local. */
Blob *index_add_locals(const Blob *index, size_t rank, const GArray *guids) {
    g_auto(Opened) opened = open_block(index, BLOCK_OF_SUMMARIES);
    g_autoptr(GArray) summaries = opened.records ? summaries_in(opened.records) : NULL;
    uint64_t module = 0, number = 0;
    if (!summaries || !find_module_number(index, rank, &module))
        return NULL;
    g_autoptr(GHashTable) known = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < summaries->len; i++)
        g_hash_table_add(known, &g_array_index(summaries, Summary, i).guid);
    FOR_EACH_BIT_ITEM (record, opened.records)
        number = is_guid(record) ? MAX(number, BIT_VALUE(record, VALUE_NUMBER)) : number;
    for (guint i = 0; i < guids->len; i++) {
        uint64_t *guid = &g_array_index(guids, uint64_t, i);
        if (!g_hash_table_add(known, guid))
            continue;
        const uint64_t named[] = {++number, *guid >> HALF_BITS, (uint32_t)*guid},
                       summary[] = {number, module, FLAG_LIVE | FLAG_DSO_LOCAL, 0};
        bitstream_add_record(opened.records, CODE_OF_GUID, named, G_N_ELEMENTS(named));
        bitstream_add_record(opened.records, SUMMARY_OF_VARIABLE, summary, G_N_ELEMENTS(summary));
    }
    return write_index(&opened);
}
