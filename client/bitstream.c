#include "client/bitstream.h"

enum { END_BLOCK, ENTER_BLOCK, DEFINE_ABBREVIATION, PLAIN_RECORD, FIRST_ABBREVIATION };
enum { LITERAL, FIXED, VARIABLE, ARRAY, CHAR6, BLOB };
enum { WORD_BITS = 32, WORD_BYTES = 4, FILE_WIDTH = 2, PLAIN_CHUNK = 6, MOST_OPERANDS = 32 };
#define MAGIC 0xdec04342U

typedef struct {
    const uint8_t *bytes;
    size_t size, at;    /* in bits */
    size_t values_left; /* a literal takes no bits, so the input's size alone would be no limit */
    bool failed;        /* from then on it reads zeros */
} Reader;

typedef struct {
    uint64_t encoding, value; /* the literal, or the width */
} Operand;

typedef struct {
    Operand operands[MOST_OPERANDS];
    size_t count;
} Abbreviation;

static uint64_t read_fixed(Reader *reader, uint64_t width) {
    reader->failed |= width > WORD_BITS || width > reader->size - reader->at;
    uint64_t value = 0;
    for (uint64_t done = 0, step; done < width && !reader->failed; done += step, reader->at += step) {
        step = MIN(width - done, 8 - reader->at % 8);
        value |= (uint64_t)(reader->bytes[reader->at / 8] >> reader->at % 8 & ((1U << step) - 1)) << done;
    }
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

static void align(Reader *reader) {
    read_fixed(reader, -reader->at % WORD_BITS);
}

static void read_bytes(Reader *reader, uint64_t size, BitItem *item) {
    align(reader);
    reader->failed |= size > (reader->size - reader->at) / 8;
    item->bytes = reader->bytes + reader->at / 8;
    item->size = reader->failed ? 0 : size;
    reader->at += item->size * 8;
    align(reader);
}

static BitItem read_block(Reader *reader) {
    BitItem block = {.id = read_variable(reader, 8)};
    block.width = read_variable(reader, 4);
    align(reader);
    read_bytes(reader, read_fixed(reader, WORD_BITS) * WORD_BYTES, &block);
    reader->failed |= block.width < FILE_WIDTH || block.width > WORD_BITS;
    return block;
}

static Abbreviation read_abbreviation(Reader *reader) {
    Abbreviation abbreviation = {.count = read_variable(reader, 5)};
    reader->failed |= abbreviation.count > MOST_OPERANDS;
    for (size_t i = 0; i < abbreviation.count && !reader->failed; i++) {
        Operand *operand = &abbreviation.operands[i];
        bool is_literal = read_fixed(reader, 1);
        operand->encoding = is_literal ? LITERAL : read_fixed(reader, 3);
        if (operand->encoding <= VARIABLE)
            operand->value = read_variable(reader, is_literal ? 8 : 5);
    }
    return abbreviation;
}

static uint64_t read_value(Reader *reader, Operand operand) {
    static const char six_bits[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._";
    reader->failed |= operand.encoding == ARRAY || operand.encoding > CHAR6 || !reader->values_left--;
    return operand.encoding == FIXED      ? read_fixed(reader, operand.value)
           : operand.encoding == VARIABLE ? read_variable(reader, operand.value)
           : operand.encoding == CHAR6    ? (uint64_t)six_bits[read_fixed(reader, 6)]
                                          : operand.value;
}

static BitItem read_record(Reader *reader, const Abbreviation *form) {
    BitItem record = {.id = read_value(reader, form->operands[0]),
                      .values = g_array_new(false, false, sizeof(uint64_t))};
    for (size_t i = 1; i < form->count && !reader->failed; i++) {
        if (form->operands[i].encoding == BLOB) {
            read_bytes(reader, read_variable(reader, PLAIN_CHUNK), &record);
            continue;
        }
        bool is_array = form->operands[i].encoding == ARRAY && i + 1 < form->count;
        i += is_array;
        for (uint64_t left = is_array ? read_variable(reader, PLAIN_CHUNK) : 1; left && !reader->failed;
             left--)
            g_array_append_vals(record.values, &(uint64_t){read_value(reader, form->operands[i])}, 1);
    }
    return record;
}

static void clear_item(void *item) {
    g_clear_pointer(&((BitItem *)item)->values, g_array_unref);
}

GArray *bitstream_new_items(void) {
    GArray *items = g_array_new(false, false, sizeof(BitItem));
    g_array_set_clear_func(items, clear_item);
    return items;
}

static GArray *read_items(Reader *reader, uint64_t width) {
    static const Abbreviation plain = {{{VARIABLE, PLAIN_CHUNK}, {ARRAY, 0}, {VARIABLE, PLAIN_CHUNK}}, 3};
    g_autoptr(GArray) forms = g_array_new(false, false, sizeof(Abbreviation)), items = bitstream_new_items();
    reader->values_left = reader->size;
    for (uint64_t id;
         reader->at < reader->size && (id = read_fixed(reader, width)) != END_BLOCK && !reader->failed;) {
        if (id == DEFINE_ABBREVIATION) {
            const Abbreviation form = read_abbreviation(reader);
            g_array_append_val(forms, form);
            continue;
        }
        if (id >= FIRST_ABBREVIATION + forms->len)
            return NULL;
        const BitItem item =
            id == ENTER_BLOCK
                ? read_block(reader)
                : read_record(reader, id == PLAIN_RECORD
                                          ? &plain
                                          : &g_array_index(forms, Abbreviation, id - FIRST_ABBREVIATION));
        g_array_append_val(items, item);
    }
    return reader->failed ? NULL : g_steal_pointer(&items);
}

GArray *bitstream_read_file(const Blob *file) {
    Reader reader = {.bytes = (const uint8_t *)blob_bytes(file), .size = blob_size(file) * 8};
    return read_fixed(&reader, WORD_BITS) == MAGIC ? read_items(&reader, FILE_WIDTH) : NULL;
}

GArray *bitstream_read_block(const BitItem *block) {
    return block->values
               ? NULL
               : read_items(&(Reader){.bytes = block->bytes, .size = block->size * 8}, block->width);
}

BitItem *bitstream_find_block(const GArray *items, uint64_t id) {
    if (items)
        FOR_EACH_BIT_ITEM (item, items)
            if (!item->values && item->id == id)
                return item;
    return NULL;
}

BitItem *bitstream_add_record(GArray *items, uint64_t code, const uint64_t *values, guint count) {
    const BitItem record = {
        .id = code, .values = g_array_append_vals(g_array_new(false, false, sizeof *values), values, count)};
    g_array_append_val(items, record);
    return &g_array_index(items, BitItem, items->len - 1);
}

void bitstream_set_text(BitItem *record, guint first, const char *text) {
    g_array_set_size(record->values, first);
    for (; *text; text++)
        g_array_append_vals(record->values, &(uint64_t){(uint8_t)*text}, 1);
}

typedef struct {
    GByteArray *bytes;
    size_t at; /* in bits */
    uint64_t width, next_abbreviation;
} Writer;

static void write_fixed(Writer *writer, uint64_t value, uint64_t width) {
    for (uint64_t done = 0, step; done < width; done += step, writer->at += step) {
        step = MIN(width - done, 8 - writer->at % 8);
        if (writer->at % 8 == 0)
            g_byte_array_append(writer->bytes, &(uint8_t){0}, 1);
        writer->bytes->data[writer->at / 8] |= (value >> done & ((1U << step) - 1)) << writer->at % 8;
    }
}

static void write_variable(Writer *writer, uint64_t value, uint64_t width) {
    do {
        write_fixed(writer, value, width - 1);
        value >>= width - 1;
        write_fixed(writer, value != 0, 1);
    } while (value);
}

static void pad(Writer *writer) {
    write_fixed(writer, 0, -writer->at % WORD_BITS);
}

static void write_bytes(Writer *writer, const BitItem *item) {
    pad(writer);
    writer->at = (size_t)g_byte_array_append(writer->bytes, item->bytes, (guint)item->size)->len * 8;
    pad(writer);
}

/* Only an abbreviation can have a blob. */
static void write_blob(Writer *writer, const BitItem *record) {
    write_fixed(writer, DEFINE_ABBREVIATION, writer->width);
    write_variable(writer, 2, 5);
    write_fixed(writer, true, 1);
    write_variable(writer, record->id, 8);
    write_fixed(writer, false, 1);
    write_fixed(writer, BLOB, 3);
    write_fixed(writer, writer->next_abbreviation++, writer->width);
    write_variable(writer, record->size, PLAIN_CHUNK);
    write_bytes(writer, record);
}

static void write_item(Writer *writer, const BitItem *item) {
    if (item->values && item->bytes) {
        write_blob(writer, item);
    } else if (item->values) {
        write_fixed(writer, PLAIN_RECORD, writer->width);
        write_variable(writer, item->id, PLAIN_CHUNK);
        write_variable(writer, item->values->len, PLAIN_CHUNK);
        for (guint i = 0; i < item->values->len; i++)
            write_variable(writer, BIT_VALUE(item, i), PLAIN_CHUNK);
    } else {
        write_fixed(writer, ENTER_BLOCK, writer->width);
        write_variable(writer, item->id, 8);
        write_variable(writer, item->width, 4);
        pad(writer);
        write_fixed(writer, item->size / WORD_BYTES, WORD_BITS);
        write_bytes(writer, item);
    }
}

GByteArray *bitstream_fill_block(BitItem *block, const GArray *items) {
    Writer writer = {g_byte_array_new(), 0, block->width, FIRST_ABBREVIATION};
    FOR_EACH_BIT_ITEM (item, items)
        write_item(&writer, item);
    write_fixed(&writer, END_BLOCK, writer.width);
    pad(&writer);
    block->bytes = writer.bytes->data;
    block->size = writer.bytes->len;
    return writer.bytes;
}

Blob *bitstream_write_file(const GArray *blocks) {
    Writer writer = {g_byte_array_new(), 0, FILE_WIDTH, FIRST_ABBREVIATION};
    write_fixed(&writer, MAGIC, WORD_BITS);
    FOR_EACH_BIT_ITEM (block, blocks)
        write_item(&writer, block);
    size_t size = writer.bytes->len;
    return blob_take(g_byte_array_free(writer.bytes, false), size, NULL);
}
