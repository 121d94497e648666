#include "server/worker/native/image.h"

#include "server/worker/native/arena.h"

#include <elf.h>

typedef struct {
    uint8_t *start; /* NULL unless it is loaded */
    uint64_t size;
    bool is_zero;
    void *first_bytes; /* NULL if it is never reset from a copy */
} Section;

/* The object comes from this job's own LLVM, and is not checked for being well-formed. */
typedef struct {
    Image *image;
    const char *bytes;
    const Elf64_Shdr *headers;
    size_t section_count, symbol_count;
    const char *section_names, *symbol_names;
    const Elf64_Sym *symbols;
    uint64_t *addresses; /* of the symbols */
    uint8_t *table;      /* stands for the start of the GOT */
    ImageResolver *resolve;
    void *user;
    char *fault;
} Linker;

G_GNUC_PRINTF(2, 3) static bool fail(Linker *linker, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!linker->fault)
        linker->fault = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return false;
}

bool image_is_possible(ExtBytes object) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)object.bytes;
    return object.size > sizeof *header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == EM_X86_64 &&
           header->e_type == ET_REL;
}

static uint64_t put_code(const void *code, size_t size) {
    uint8_t *place = arena_take(ZONE_LOW, size, 16);
    return place ? (uintptr_t)memcpy(place, code, size) : 0;
}

uint64_t image_jump_to(uint64_t target) {
    const struct __attribute__((packed)) {
        uint8_t jump[6];
        uint64_t target;
    } code = {{0xff, 0x25}, target}; /* jmp *0(%rip) */
    return put_code(&code, sizeof code);
}

uint64_t image_jump_with(uint64_t target, uint32_t number) {
    const struct __attribute__((packed)) {
        uint8_t move;
        uint32_t number;
        uint8_t align_stack[4], call[6];
        uint64_t target;
    } code = {0xbf,
              number,                   /* mov $number, %edi */
              {0x48, 0x83, 0xe4, 0xf0}, /* and $-16, %rsp */
              {0xff, 0x15},
              target}; /* call *0(%rip) */
    return put_code(&code, sizeof code);
}

static Section *section_at(const Image *image, size_t index) {
    return &g_array_index(image->sections, Section, index);
}

static uint8_t *take(Linker *linker, Zone zone, uint64_t size, uint64_t align) {
    uint8_t *start = arena_take(zone, size, align);
    if (!start)
        fail(linker, "its code and variables are too large");
    return start;
}

/* The code comes first and by itself, since a write near code is slow. */
static void place_sections(Linker *linker, uint64_t code_flag) {
    take(linker, ZONE_LOW, 0, ARENA_PAGE);
    for (size_t i = 0; i < linker->section_count; i++) {
        const Elf64_Shdr *header = &linker->headers[i];
        if (!(header->sh_flags & SHF_ALLOC) || (header->sh_flags & SHF_EXECINSTR) != code_flag)
            continue;
        Section *section = section_at(linker->image, i);
        Zone zone = header->sh_flags & SHF_TLS ? ZONE_THREAD : ZONE_LOW;
        *section = (Section){take(linker, zone, header->sh_size, header->sh_addralign), header->sh_size,
                             header->sh_type == SHT_NOBITS, NULL};
        if (section->start && !section->is_zero)
            memcpy(section->start, linker->bytes + header->sh_offset, section->size);
    }
}

static uint64_t place_symbol(Linker *linker, const Elf64_Sym *symbol, const char *name) {
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return fail(linker, "%s is an ifunc", name);
    if (symbol->st_shndx == SHN_ABS)
        return symbol->st_value;
    if (symbol->st_shndx == SHN_COMMON) {
        Section common = {take(linker, ZONE_LOW, symbol->st_size, symbol->st_value), symbol->st_size, true,
                          NULL};
        g_array_append_val(linker->image->sections, common);
        return (uintptr_t)common.start;
    }
    if (symbol->st_shndx != SHN_UNDEF) {
        if (symbol->st_shndx >= linker->section_count)
            return fail(linker, "it has too many sections");
        if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
            (linker->headers[symbol->st_shndx].sh_flags & SHF_EXECINSTR))
            return fail(linker, "the variable %s lies among its code", name);
        return (uintptr_t)section_at(linker->image, symbol->st_shndx)->start + symbol->st_value;
    }
    if (g_str_equal(name, "_GLOBAL_OFFSET_TABLE_"))
        return (uintptr_t)linker->table;
    uint64_t address = linker->resolve(linker->user, name, ELF64_ST_TYPE(symbol->st_info) == STT_TLS);
    return address ? address : fail(linker, "it needs %s", name);
}

static void place_symbols(Linker *linker) {
    for (size_t i = 1; i < linker->symbol_count; i++) {
        const Elf64_Sym *symbol = &linker->symbols[i];
        const char *name = linker->symbol_names + symbol->st_name;
        linker->addresses[i] = place_symbol(linker, symbol, name);
        if (ELF64_ST_BIND(symbol->st_info) != STB_LOCAL)
            g_hash_table_insert(linker->image->symbols, (char *)name, (void *)linker->addresses[i]);
    }
}

/* A new entry of the GOT. One for __tls_get_addr has two words, and gets the variable's address as the first.
 */
static uint64_t entry_with(Linker *linker, uint64_t value) {
    uint8_t *entry = take(linker, ZONE_LOW, 2 * sizeof value, sizeof value);
    return entry ? (uintptr_t)memcpy(entry, &value, sizeof value) : 0;
}

typedef enum { FIELD_UNKNOWN, FIELD_64, FIELD_SIGNED_32, FIELD_UNSIGNED_32 } FieldKind;

typedef struct {
    FieldKind kind;
    uint64_t value; /* without the addend */
} Field;

static Field field_for(Linker *linker, uint32_t type, uint64_t symbol, uint64_t place) {
    uint64_t table = (uintptr_t)linker->table, thread = (uintptr_t)__builtin_thread_pointer();
    switch (type) {
    case R_X86_64_64:
        return (Field){FIELD_64, symbol};
    case R_X86_64_32:
        return (Field){FIELD_UNSIGNED_32, symbol};
    case R_X86_64_32S:
        return (Field){FIELD_SIGNED_32, symbol};
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
        return (Field){FIELD_SIGNED_32, symbol - place};
    case R_X86_64_PC64:
        return (Field){FIELD_64, symbol - place};
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
    case R_X86_64_TLSGD:
        return (Field){FIELD_SIGNED_32, entry_with(linker, symbol) - place};
    case R_X86_64_GOTPC32:
        return (Field){FIELD_SIGNED_32, table - place};
    case R_X86_64_GOTPC64:
        return (Field){FIELD_64, table - place};
    case R_X86_64_GOTOFF64:
    case R_X86_64_PLTOFF64:
        return (Field){FIELD_64, symbol - table};
    case R_X86_64_GOT64:
        return (Field){FIELD_64, entry_with(linker, symbol) - table};
    case R_X86_64_TLSLD:
        return (Field){FIELD_SIGNED_32, entry_with(linker, thread) - place};
    case R_X86_64_GOTTPOFF:
        return (Field){FIELD_SIGNED_32, entry_with(linker, symbol - thread) - place};
    case R_X86_64_TPOFF32:
    case R_X86_64_DTPOFF32:
        return (Field){FIELD_SIGNED_32, symbol - thread};
    case R_X86_64_TPOFF64:
    case R_X86_64_DTPOFF64:
        return (Field){FIELD_64, symbol - thread};
    default:
        return (Field){FIELD_UNKNOWN, 0};
    }
}

static void relocate(Linker *linker, uint8_t *section, const Elf64_Rela *relocation) {
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    uint8_t *place = section + relocation->r_offset;
    Field field =
        field_for(linker, type, linker->addresses[ELF64_R_SYM(relocation->r_info)], (uintptr_t)place);
    uint64_t value = field.value + (uint64_t)relocation->r_addend;
    if (field.kind == FIELD_UNKNOWN && type != R_X86_64_NONE)
        fail(linker, "it has a relocation of type %u", type);
    else if ((field.kind == FIELD_SIGNED_32 && (int64_t)value != (int32_t)value) ||
             (field.kind == FIELD_UNSIGNED_32 && value > UINT32_MAX))
        fail(linker, "an address does not fit a relocation of type %u", type);
    else if (field.kind != FIELD_UNKNOWN)
        memcpy(place, &value, field.kind == FIELD_64 ? sizeof(uint64_t) : sizeof(uint32_t));
}

static void relocate_all(Linker *linker) {
    for (size_t i = 0; i < linker->section_count && !linker->fault; i++) {
        const Elf64_Shdr *header = &linker->headers[i];
        const Elf64_Rela *relocations = (const Elf64_Rela *)(linker->bytes + header->sh_offset);
        uint8_t *section =
            header->sh_type == SHT_RELA ? section_at(linker->image, header->sh_info)->start : NULL;
        for (size_t r = 0; section && r < header->sh_size / sizeof *relocations; r++)
            relocate(linker, section, &relocations[r]);
    }
}

/* As in .init_array.101. A section without a number comes after all others. */
static uint64_t priority_of(const Linker *linker, size_t section) {
    const char *number = strchr(linker->section_names + linker->headers[section].sh_name + 1, '.');
    return number ? g_ascii_strtoull(number + 1, NULL, 10) : UINT64_MAX;
}

static int by_priority(const void *a, const void *b, void *linker) {
    uint64_t first = priority_of(linker, *(const size_t *)a),
             second = priority_of(linker, *(const size_t *)b);
    return (first > second) - (first < second);
}

static GArray *functions_in(Linker *linker, uint32_t type) {
    g_autoptr(GArray) sections = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < linker->section_count; i++)
        if (linker->headers[i].sh_type == type && section_at(linker->image, i)->start)
            g_array_append_val(sections, i);
    g_array_sort_with_data(sections, by_priority, linker);
    GArray *functions = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < sections->len; i++) {
        const Section *section = section_at(linker->image, g_array_index(sections, size_t, i));
        for (size_t at = 0; at + sizeof(uint64_t) <= section->size; at += sizeof(uint64_t))
            g_array_insert_vals(functions, type == SHT_FINI_ARRAY ? 0 : functions->len, section->start + at,
                                1);
    }
    return functions;
}

static void read_headers(Linker *linker) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)linker->bytes;
    linker->headers = (const Elf64_Shdr *)(linker->bytes + header->e_shoff);
    linker->section_count = header->e_shnum;
    if (!linker->section_count) {
        fail(linker, "it has too many sections");
        return;
    }
    linker->section_names = linker->bytes + linker->headers[header->e_shstrndx].sh_offset;
    for (const Elf64_Shdr *section = linker->headers; section < linker->headers + linker->section_count;
         section++) {
        const char *name = linker->section_names + section->sh_name;
        bool has_other_relocations = section->sh_type == SHT_REL || g_str_has_prefix(name, ".crel");
        if (has_other_relocations || g_str_has_prefix(name, ".ctors") || g_str_has_prefix(name, ".dtors"))
            fail(linker, "it has the section %s", name);
        if (section->sh_type != SHT_SYMTAB)
            continue;
        linker->symbols = (const Elf64_Sym *)(linker->bytes + section->sh_offset);
        linker->symbol_count = section->sh_size / sizeof *linker->symbols;
        linker->symbol_names = linker->bytes + linker->headers[section->sh_link].sh_offset;
    }
}

Image *image_link(ExtBytes object, ImageResolver *resolve, void *user, char **fault) {
    Image *image = g_new0(Image, 1);
    Linker linker = {.image = image, .bytes = object.bytes, .resolve = resolve, .user = user};
    read_headers(&linker);
    g_autofree uint64_t *addresses = linker.addresses = g_new0(uint64_t, linker.symbol_count + 1);
    image->symbols = g_hash_table_new(g_str_hash, g_str_equal);
    image->sections =
        g_array_set_size(g_array_new(false, true, sizeof(Section)), (guint)linker.section_count);
    linker.table = take(&linker, ZONE_LOW, 0, sizeof(uint64_t));
    place_sections(&linker, SHF_EXECINSTR);
    place_sections(&linker, 0);
    take(&linker, ZONE_LOW, 0, ARENA_PAGE);
    place_symbols(&linker);
    relocate_all(&linker);
    image->constructors = functions_in(&linker, SHT_INIT_ARRAY);
    image->destructors = functions_in(&linker, SHT_FINI_ARRAY);
    for (size_t i = 0; i < linker.section_count; i++) {
        Section *section = section_at(image, i);
        if (section->start && !section->is_zero && !(linker.headers[i].sh_flags & SHF_EXECINSTR))
            section->first_bytes = g_memdup2(section->start, section->size);
    }
    *fault = linker.fault;
    if (*fault)
        g_clear_pointer(&image, image_free);
    return image;
}

void image_free(Image *image) {
    for (guint i = 0; i < image->sections->len; i++)
        g_free(section_at(image, i)->first_bytes);
    g_array_unref(image->sections);
    g_array_unref(image->constructors);
    g_array_unref(image->destructors);
    g_hash_table_unref(image->symbols);
    g_free(image);
}

uint64_t image_symbol(const Image *image, const char *name) {
    return (uintptr_t)g_hash_table_lookup(image->symbols, name);
}

void image_reset(const Image *image) {
    for (guint i = 0; i < image->sections->len; i++) {
        const Section *section = section_at(image, i);
        if (section->is_zero)
            arena_zero(section->start, section->size);
        else if (section->first_bytes)
            memcpy(section->start, section->first_bytes, section->size);
    }
}
