/* Reads and writes the container of LLVM's bitcode (llvm/docs/BitCodeFormat.rst), far enough to edit paths
 * and summaries. A block starts and ends on 32 bits and states its length, so most are copied unread. */
#pragma once

#include "support/blob.h"

#include <stdbool.h>
#include <stdint.h>

enum { BLOCK_OF_MODULE = 8, BLOCK_OF_STRINGS = 23 };
enum { CODE_OF_VARIABLE = 7, CODE_OF_FUNCTION = 8, CODE_OF_ALIAS = 14 };

/* A block, or a record. */
typedef struct {
    uint64_t id;          /* a record's code */
    GArray *values;       /* of uint64_t; NULL for a block */
    uint64_t width;       /* of the numbers that introduce a block's items */
    const uint8_t *bytes; /* a block's content, or a record's blob; borrowed from the input */
    size_t size;
} BitItem;

#define BIT_VALUE(record, index) g_array_index((record)->values, uint64_t, index)
#define FOR_EACH_BIT_ITEM(item, items)                                                                       \
    for (BitItem *item = (BitItem *)(items)->data; item && item < (BitItem *)(items)->data + (items)->len;   \
         item++)

/* These give an array of BitItems, or NULL if the bytes are not well formed. */
GArray *bitstream_read_file(const Blob *file);
GArray *bitstream_read_block(const BitItem *block);

/* The first of these that is a block of that kind, or NULL. `items` may be NULL. */
BitItem *bitstream_find_block(const GArray *items, uint64_t id);

GArray *bitstream_new_items(void);
BitItem *bitstream_add_record(GArray *items, uint64_t code, const uint64_t *values, guint count);

/* Gives the record these characters in place of its values from `first` on. */
void bitstream_set_text(BitItem *record, guint first, const char *text);

/* Makes these items the block's content, with no abbreviations. Returns the bytes, which it now borrows. */
GByteArray *bitstream_fill_block(BitItem *block, const GArray *items);

Blob *bitstream_write_file(const GArray *blocks);
