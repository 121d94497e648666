/* A little-endian ELF object in memory, of either width, that can be patched in place. One that is not well
 * formed ends the job in an error. */
#pragma once

#include "server/worker/ext/ext.h"

#include <elf.h>

typedef struct {
    char *bytes;
    size_t size;
    bool is_wide;
    size_t section_count, symbol_count, first_global;
    Elf64_Shdr symbols;
} Object;

/* A copy. */
Object object_open(ExtBytes bytes);

/* These give the wide form. */
Elf64_Shdr object_section(const Object *object, size_t index);
Elf64_Sym object_symbol(const Object *object, size_t index);

const char *object_section_name(const Object *object, const Elf64_Shdr *section);
const char *object_symbol_name(const Object *object, const Elf64_Sym *symbol);

/* Of a section of relocations; for any other there are none. */
size_t object_relocation_count(const Elf64_Shdr *section);
size_t object_relocation_symbol(const Object *object, const Elf64_Shdr *section, size_t index);
void object_cancel_relocation(Object *object, const Elf64_Shdr *section, size_t index);

/* A group's section holds its flags, and then the indexes of its members. */
Elf32_Word *object_group_words(const Object *object, const Elf64_Shdr *section, size_t *count);

/* Only for a wide object. */
void object_replace_section(Object *object, size_t index, ExtBytes content);
