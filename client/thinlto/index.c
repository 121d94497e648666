/* The format is that of llvm/docs/BitCodeFormat.rst. Blocks start and end on 32 bits and state their length,
 * so the table of modules can be replaced without touching the rest. */
#include "client/thinlto/index.h"

#include <stdbool.h>
#include <stdint.h>

enum { END_BLOCK, ENTER_BLOCK, DEFINE_ABBREVIATION, PLAIN_RECORD, FIRST_ABBREVIATION };
enum { MODULE_BLOCK = 8, MODULE_TABLE_BLOCK = 19, CODE_OF_PATH = 1 };
enum { PATH_START = 2 }; /* after the code and the module's number */
enum { LITERAL, FIXED, VARIABLE, ARRAY, CHAR6 };
enum {
    WORD_BITS = 32,
    WORD_BYTES = 4,
    PLAIN_CHUNK = 6,
    MOST_OPERANDS = 8,
    MOST_VALUES = 8192,
    MOST_MODULES = 99999
};

typedef struct {
    const uint8_t *bytes;
    size_t size, at; /* in bits */
    bool failed;     /* from then on it reads zeros */
} Reader;

typedef struct {
    unsigned encoding;
    uint64_t value; /* the literal, or the width */
} Operand;

typedef struct {
    Operand operands[MOST_OPERANDS];
    size_t count;
} Abbreviation;

typedef struct {
    uint64_t id, width, words;
    size_t length_at; /* in bytes; the content follows that word */
} Block;

static uint64_t read_fixed(Reader *reader, uint64_t width) {
    reader->failed |= width > WORD_BITS || width > reader->size - reader->at;
    uint64_t value = 0;
    for (uint64_t bit = 0; bit < width && !reader->failed; bit++, reader->at++)
        value |= (uint64_t)(reader->bytes[reader->at / 8] >> reader->at % 8 & 1) << bit;
    return value;
}

static uint64_t read_variable(Reader *reader, uint64_t width) {
    uint64_t value = 0;
    for (uint64_t shift = 0; width > 1 && width <= WORD_BITS && shift < 64; shift += width - 1) {
        value |= read_fixed(reader, width - 1) << shift;
        if (!read_fixed(reader, 1))
            return value;
    }
    reader->failed = true;
    return 0;
}

static Block read_block_header(Reader *reader) {
    Block block = {.id = read_variable(reader, 8)};
    block.width = read_variable(reader, 4);
    read_fixed(reader, -reader->at % WORD_BITS);
    block.length_at = reader->at / 8;
    block.words = read_fixed(reader, WORD_BITS);
    reader->failed |= block.width < 2 || block.words * WORD_BITS > reader->size - reader->at;
    return block;
}

static Abbreviation read_abbreviation(Reader *reader) {
    Abbreviation abbreviation = {.count = read_variable(reader, 5)};
    reader->failed |= abbreviation.count > MOST_OPERANDS;
    for (size_t i = 0; i < abbreviation.count && !reader->failed; i++) {
        Operand *operand = &abbreviation.operands[i];
        bool is_literal = read_fixed(reader, 1);
        operand->encoding = is_literal ? LITERAL : (unsigned)read_fixed(reader, 3);
        if (operand->encoding <= VARIABLE)
            operand->value = read_variable(reader, is_literal ? 8 : 5);
    }
    return abbreviation;
}

static void read_value(Reader *reader, Operand operand, GArray *record) {
    static const char six_bits[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._";
    reader->failed |= operand.encoding == ARRAY || operand.encoding > CHAR6 || record->len == MOST_VALUES;
    uint64_t value = operand.encoding == FIXED      ? read_fixed(reader, operand.value)
                     : operand.encoding == VARIABLE ? read_variable(reader, operand.value)
                     : operand.encoding == CHAR6    ? (uint64_t)six_bits[read_fixed(reader, 6)]
                                                    : operand.value;
    g_array_append_val(record, value);
}

/* Its code, and then its values. */
static GArray *read_record(Reader *reader, const Abbreviation *form) {
    GArray *record = g_array_new(false, false, sizeof(uint64_t));
    for (size_t i = 0; i < form->count && !reader->failed; i++) {
        bool is_array = form->operands[i].encoding == ARRAY && i + 1 < form->count;
        i += is_array;
        for (uint64_t left = is_array ? read_variable(reader, PLAIN_CHUNK) : 1; left && !reader->failed;
             left--)
            read_value(reader, form->operands[i], record);
    }
    reader->failed |= !record->len;
    return record;
}

/* Adds the block's records to `records` up to its end, or up to a block within it, which it returns. */
static Block read_records(Reader *reader, uint64_t width, GPtrArray *records) {
    static const Abbreviation plain = {{{VARIABLE, PLAIN_CHUNK}, {ARRAY, 0}, {VARIABLE, PLAIN_CHUNK}}, 3};
    g_autoptr(GArray) forms = g_array_new(false, false, sizeof(Abbreviation));
    for (uint64_t id; (id = read_fixed(reader, width)) != END_BLOCK && !reader->failed;) {
        if (id == ENTER_BLOCK)
            return read_block_header(reader);
        if (id == DEFINE_ABBREVIATION) {
            const Abbreviation form = read_abbreviation(reader);
            g_array_append_val(forms, form);
        } else if (id >= FIRST_ABBREVIATION + forms->len || records->len > 2 * MOST_MODULES) {
            reader->failed = true;
        } else {
            g_ptr_array_add(records, read_record(reader, id == PLAIN_RECORD
                                                             ? &plain
                                                             : &g_array_index(forms, Abbreviation,
                                                                              id - FIRST_ABBREVIATION)));
        }
    }
    return (Block){0};
}

typedef struct {
    GByteArray *bytes;
    size_t at; /* in bits */
} Writer;

static void write_fixed(Writer *writer, uint64_t value, uint64_t width) {
    for (uint64_t bit = 0; bit < width; bit++, writer->at++) {
        if (writer->at % 8 == 0)
            g_byte_array_append(writer->bytes, &(uint8_t){0}, 1);
        writer->bytes->data[writer->at / 8] |= (value >> bit & 1) << writer->at % 8;
    }
}

static void write_variable(Writer *writer, uint64_t value) {
    do {
        write_fixed(writer, value, PLAIN_CHUNK - 1);
        value >>= PLAIN_CHUNK - 1;
        write_fixed(writer, value != 0, 1);
    } while (value);
}

char *index_name_of(size_t rank) {
    return g_strdup_printf("module-%05zu.bc", rank);
}

static bool is_path(const GArray *record) {
    return g_array_index(record, uint64_t, 0) == CODE_OF_PATH && record->len >= PATH_START;
}

/* lld 22 writes a byte above 127 with its sign, which sets bits of up to three bytes after it. */
static bool spells(const GArray *record, const char *path) {
    enum { SPOILT_BYTES = 3 };
    size_t spoilt_until = 0, length = strlen(path);
    if (record->len != PATH_START + length)
        return false;
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = (uint8_t)path[i];
        if (i >= spoilt_until && g_array_index(record, uint64_t, PATH_START + i) != byte)
            return false;
        spoilt_until = byte > INT8_MAX ? i + 1 + SPOILT_BYTES : spoilt_until;
    }
    return spoilt_until <= length;
}

static bool lists_just(const GPtrArray *records, const GPtrArray *paths) {
    guint rank = 0;
    for (guint i = 0; i < records->len; i++)
        if (is_path(records->pdata[i]) &&
            (rank == paths->len || !spells(records->pdata[i], paths->pdata[rank++])))
            return false;
    return rank == paths->len;
}

static void write_table(Writer *writer, uint64_t width, const GPtrArray *records) {
    for (guint i = 0, rank = 0; i < records->len; i++) {
        const GArray *record = records->pdata[i];
        g_autofree char *name = is_path(record) ? index_name_of(rank++) : g_strdup("");
        guint kept = is_path(record) ? PATH_START : record->len;
        write_fixed(writer, PLAIN_RECORD, width);
        write_variable(writer, g_array_index(record, uint64_t, 0));
        write_variable(writer, kept - 1 + strlen(name));
        for (guint j = 1; j < kept; j++)
            write_variable(writer, g_array_index(record, uint64_t, j));
        for (const char *letter = name; *letter; letter++)
            write_variable(writer, (uint8_t)*letter);
    }
    write_fixed(writer, END_BLOCK, width);
    write_fixed(writer, 0, -writer->at % WORD_BITS);
}

static void set_length(GByteArray *bytes, const Block *block, uint64_t words) {
    memcpy(bytes->data + block->length_at, &(guint32){GUINT32_TO_LE((guint32)words)}, WORD_BYTES);
}

Blob *index_rename_modules(const Blob *index, const GPtrArray *sorted_paths) {
    Reader reader = {.bytes = (const uint8_t *)blob_bytes(index), .size = blob_size(index) * 8};
    if (read_fixed(&reader, WORD_BITS) != 0xdec04342 || read_fixed(&reader, 2) != ENTER_BLOCK)
        return NULL;
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    const Block module = read_block_header(&reader), table = read_records(&reader, module.width, records);
    g_ptr_array_set_size(records, 0);
    if (module.id != MODULE_BLOCK || table.id != MODULE_TABLE_BLOCK ||
        read_records(&reader, table.width, records).width || reader.failed ||
        !lists_just(records, sorted_paths))
        return NULL;

    size_t start = table.length_at + WORD_BYTES, end = start + table.words * WORD_BYTES;
    Writer writer = {g_byte_array_append(g_byte_array_new(), reader.bytes, (guint)start), start * 8};
    write_table(&writer, table.width, records);
    uint64_t words = (writer.bytes->len - start) / WORD_BYTES;
    set_length(writer.bytes, &table, words);
    set_length(writer.bytes, &module, module.words - table.words + words);
    size_t size = g_byte_array_append(writer.bytes, reader.bytes + end, (guint)(blob_size(index) - end))->len;
    return blob_take(g_byte_array_free(writer.bytes, false), size, NULL);
}
