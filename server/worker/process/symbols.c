#include "server/worker/process/symbols.h"

#include "schema/crash.h"
#include "server/worker/ext/ext.h"
#include "support/digest.h"

#include <dlfcn.h>
#include <err.h>
#include <link.h>
#include <nettle/base16.h>

enum { LONGEST_SYMBOL = 8192, LONGEST_NAME = 600 };

typedef struct {
    char text[LONGEST_NAME + 1];
    size_t length;
} Name;

typedef struct {
    const char *plugin; /* its name, or NULL for the worker and LLVM */
    const char *image;
    uintptr_t bias;
} Code;

typedef struct {
    const Elf64_Sym *first, *end;
    const char *names;
} SymbolTable;

static Code codes[3 + MOST_LOADED_LIBRARIES];
static size_t code_count, own_code_count;
static GString *build_id;

static const Elf64_Shdr *section_at(const char *image, size_t index) {
    const Elf64_Ehdr *header = (const void *)image;
    return index < header->e_shnum ? (const Elf64_Shdr *)(image + header->e_shoff) + index : NULL;
}

static const Elf64_Shdr *section_named(const char *image, const char *name) {
    const Elf64_Shdr *names = section_at(image, ((const Elf64_Ehdr *)image)->e_shstrndx), *section;
    for (size_t i = 0; names && (section = section_at(image, i)); i++)
        if (strcmp(image + names->sh_offset + section->sh_name, name) == 0)
            return section;
    return NULL;
}

static SymbolTable table_named(const char *image, const char *name) {
    const Elf64_Shdr *section = section_named(image, name);
    if (!section)
        return (SymbolTable){0};
    const Elf64_Sym *first = (const void *)(image + section->sh_offset);
    return (SymbolTable){first, first + section->sh_size / sizeof *first,
                         image + section_at(image, section->sh_link)->sh_offset};
}

static void add_to_build_id(const char *image, size_t size) {
    const Elf64_Shdr *section = section_named(image, ".note.gnu.build-id");
    if (!section) {
        g_string_append(build_id, digest_of(image, size).hex);
        return;
    }
    const Elf64_Nhdr *note = (const void *)(image + section->sh_offset);
    size_t start = build_id->len;
    g_string_set_size(build_id, start + BASE16_ENCODE_LENGTH((size_t)note->n_descsz));
    base16_encode_update(build_id->str + start, note->n_descsz,
                         (const uint8_t *)(note + 1) + sizeof ELF_NOTE_GNU);
}

static const struct link_map *object_holding(const void *code) {
    struct link_map *object = NULL;
    if (!dladdr1(code, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP))
        errx(1, "cannot find this worker's own code");
    return object;
}

static void add_own_code(const char *path, uintptr_t bias) {
    g_autoptr(GError) error = NULL;
    GMappedFile *file = g_mapped_file_new(path, false, &error);
    if (!file)
        errx(1, "%s", error->message);
    codes[code_count++] = (Code){.image = g_mapped_file_get_contents(file), .bias = bias};
    own_code_count = code_count;
    add_to_build_id(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
}

void symbols_load(const void *in_clang) {
    const struct link_map *program = object_holding((const void *)symbols_load);
    const struct link_map *llvm = object_holding((const void *)LLVMShutdown);
    build_id = g_string_new(NULL);
    add_own_code("/proc/self/exe", program->l_addr);
    if (!section_named(codes[0].image, ".symtab"))
        errx(1, "this worker was stripped, but crash signatures need its symbols");
    if (llvm != program)
        add_own_code(llvm->l_name, llvm->l_addr);
    if (in_clang)
        add_own_code(object_holding(in_clang)->l_name, object_holding(in_clang)->l_addr);
}

bool symbols_llvm_is_shared(void) {
    return own_code_count > 1;
}

void symbols_add_plugin(const char *name, const char *image, uintptr_t bias) {
    codes[code_count++] = (Code){name, image, bias};
}

bool symbols_have_plugins(void) {
    return code_count > own_code_count;
}

const char *symbols_find_import(const char *image, bool (*is_wanted)(const char *symbol)) {
    const SymbolTable table = table_named(image, ".dynsym");
    for (const Elf64_Sym *symbol = table.first; symbol != table.end; symbol++)
        if (symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL &&
            is_wanted(table.names + symbol->st_name))
            return table.names + symbol->st_name;
    return NULL;
}

char *symbols_build_id(void) {
    return g_strdup(build_id->str);
}

static void append_piece(const char *piece, size_t size, void *user) {
    Name *name = user;
    size = MIN(size, LONGEST_NAME - name->length);
    memcpy(name->text + name->length, piece, size);
    name->length += size;
    name->text[name->length] = '\0';
}

static void append(Name *name, const char *text) {
    append_piece(text, strlen(text), name);
}

static void append_demangled(Name *name, const char *symbol) {
    /* Compilers and BOLT name the parts of a function NAME.cold, NAME.isra.0 or NAME/1. */
    static char whole[LONGEST_SYMBOL];
    g_strlcpy(whole, symbol, MIN(sizeof whole, strcspn(symbol, "./") + 1));
    if (!ext_demangle(whole, append_piece, name))
        append(name, whole);
}

static void append_library_frame(Name *name, uintptr_t address) {
    Dl_info library;
    bool known = dladdr((void *)address, &library) && library.dli_fname;
    append(name, "[");
    append(name, known ? basename(library.dli_fname) : "unknown");
    append(name, "]");
    if (known && library.dli_sname) {
        append(name, " ");
        append(name, library.dli_sname);
    }
}

/* The index in `sorted` of the first address that is not below `address`. */
static size_t lower_bound(const uintptr_t *sorted, size_t count, uintptr_t address) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (sorted[middle] < address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* One walk over the table serves all addresses. Of several names for one function the least wins, so that the
 * order of the table, which BOLT changes, does not matter. */
static void find_symbols(const Code *code, const uintptr_t *sorted, size_t count, const char **found) {
    const SymbolTable table =
        table_named(code->image, section_named(code->image, ".symtab") ? ".symtab" : ".dynsym");
    for (const Elf64_Sym *symbol = table.first; symbol != table.end; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        const char *name = table.names + symbol->st_name;
        uintptr_t start = code->bias + symbol->st_value;
        for (size_t i = lower_bound(sorted, count, start); i < count && sorted[i] - start < symbol->st_size;
             i++)
            if (!found[i] || strcmp(name, found[i]) < 0)
                found[i] = name;
    }
}

/* A stripped plugin has names only for what it exports. */
static const char *plugin_holding(uintptr_t address) {
    struct dl_find_object object;
    for (size_t i = own_code_count; i < code_count; i++)
        if (_dl_find_object((void *)address, &object) == 0 && object.dlfo_link_map->l_addr == codes[i].bias)
            return codes[i].plugin;
    return NULL;
}

static void append_frame(Name *name, uintptr_t address, const char *symbol) {
    const char *plugin = plugin_holding(address);
    if (plugin) {
        append(name, PLUGIN_FRAME_PREFIX);
        append(name, plugin);
        append(name, symbol ? "] " : "]");
    }
    if (symbol)
        append_demangled(name, symbol);
    else if (!plugin)
        append_library_frame(name, address);
}

void symbols_name_frames(const uintptr_t *addresses, size_t count, void (*visit)(const char *name)) {
    uintptr_t sorted[MOST_FRAMES] = {0};
    const char *found[MOST_FRAMES] = {0};
    count = MIN(count, MOST_FRAMES);
    for (size_t i = 0; i < count; i++) {
        size_t place = lower_bound(sorted, i, addresses[i]);
        memmove(sorted + place + 1, sorted + place, (i - place) * sizeof *sorted);
        sorted[place] = addresses[i];
    }
    for (const Code *code = codes; code < codes + code_count; code++)
        find_symbols(code, sorted, count, found);
    for (size_t i = 0; i < count; i++) {
        Name name = {.length = 0};
        append_frame(&name, addresses[i], found[lower_bound(sorted, count, addresses[i])]);
        visit(name.text);
    }
}

static void append_to_string(const char *piece, size_t size, void *text) {
    g_string_append_len(text, piece, (gssize)size);
}

char *symbols_demangle(const char *symbol) {
    GString *name = g_string_new(NULL);
    return g_string_free(name, !ext_demangle(symbol, append_to_string, name));
}
