#include "server/worker/split/elf.h"

#include "server/worker/report/events.h"

static void require(bool holds) {
    if (!holds)
        events_end_in_error(NULL, "a part's object is not of a form that can be joined");
}

static void *at(const Object *object, uint64_t offset, uint64_t size) {
    require(offset <= object->size && size <= object->size - offset);
    return object->bytes + offset;
}

#define ITEM(type, object, start, index) (*(type *)at(object, (start) + (index) * sizeof(type), sizeof(type)))
#define HEADER(object, member)                                                                               \
    ((object)->is_wide ? ITEM(Elf64_Ehdr, object, 0, 0).member : ITEM(Elf32_Ehdr, object, 0, 0).member)

Elf64_Shdr object_section(const Object *object, size_t index) {
    require(index < object->section_count);
    if (object->is_wide)
        return ITEM(Elf64_Shdr, object, HEADER(object, e_shoff), index);
    const Elf32_Shdr s = ITEM(Elf32_Shdr, object, HEADER(object, e_shoff), index);
    return (Elf64_Shdr){s.sh_name, s.sh_type, s.sh_flags, s.sh_addr,      s.sh_offset,
                        s.sh_size, s.sh_link, s.sh_info,  s.sh_addralign, s.sh_entsize};
}

Elf64_Sym object_symbol(const Object *object, size_t index) {
    require(index < object->symbol_count);
    if (object->is_wide)
        return ITEM(Elf64_Sym, object, object->symbols.sh_offset, index);
    const Elf32_Sym s = ITEM(Elf32_Sym, object, object->symbols.sh_offset, index);
    return (Elf64_Sym){s.st_name, s.st_info, s.st_other, s.st_shndx, s.st_value, s.st_size};
}

Object object_open(ExtBytes bytes) {
    Object object = {.bytes = memcpy(g_malloc0(bytes.size + 1), bytes.bytes, bytes.size), .size = bytes.size};
    const unsigned char *ident = at(&object, 0, EI_NIDENT);
    require(memcmp(ident, ELFMAG, SELFMAG) == 0 && ident[EI_DATA] == ELFDATA2LSB);
    object.is_wide = ident[EI_CLASS] == ELFCLASS64;
    object.section_count = HEADER(&object, e_shnum);
    require(object.section_count > 0); /* as it is when there are more than the header can count */
    for (size_t i = 0; i < object.section_count; i++) {
        const Elf64_Shdr section = object_section(&object, i);
        if (section.sh_type == SHT_SYMTAB && section.sh_entsize)
            object.symbol_count = (object.symbols = section).sh_size / section.sh_entsize;
    }
    object.first_global = object.symbols.sh_info;
    return object;
}

/* The copy ends in a NUL. */
static const char *text_in(const Object *object, size_t table, size_t offset) {
    return at(object, object_section(object, table).sh_offset + offset, 0);
}

const char *object_section_name(const Object *object, const Elf64_Shdr *section) {
    return text_in(object, HEADER(object, e_shstrndx), section->sh_name);
}

const char *object_symbol_name(const Object *object, const Elf64_Sym *symbol) {
    return text_in(object, object->symbols.sh_link, symbol->st_name);
}

size_t object_relocation_count(const Elf64_Shdr *section) {
    bool has_any = (section->sh_type == SHT_REL || section->sh_type == SHT_RELA) && section->sh_entsize;
    return has_any ? section->sh_size / section->sh_entsize : 0;
}

/* The type and the symbol are in a relocation's second word. */
size_t object_relocation_symbol(const Object *object, const Elf64_Shdr *section, size_t index) {
    uint64_t start = section->sh_offset + index * section->sh_entsize;
    return object->is_wide ? ELF64_R_SYM(ITEM(Elf64_Xword, object, start, 1))
                           : ELF32_R_SYM(ITEM(Elf32_Word, object, start, 1));
}

void object_cancel_relocation(Object *object, const Elf64_Shdr *section, size_t index) {
    size_t word = object->is_wide ? sizeof(Elf64_Xword) : sizeof(Elf32_Word);
    memset(at(object, section->sh_offset + index * section->sh_entsize + word, word), 0, word);
}

Elf32_Word *object_group_words(const Object *object, const Elf64_Shdr *section, size_t *count) {
    *count = section->sh_size / sizeof(Elf32_Word);
    require(*count > 0);
    return at(object, section->sh_offset, section->sh_size);
}

void object_replace_section(Object *object, size_t index, ExtBytes content) {
    size_t start = (object->size / sizeof(Elf64_Xword) + 1) * sizeof(Elf64_Xword);
    char *bytes = memcpy(g_malloc0(start + content.size + 1), object->bytes, object->size);
    memcpy(bytes + start, content.bytes, content.size);
    object->bytes = bytes;
    object->size = start + content.size;
    Elf64_Shdr *section = &ITEM(Elf64_Shdr, object, HEADER(object, e_shoff), index);
    section->sh_offset = start;
    section->sh_size = content.size;
}
