#include "server/worker/process/symbols.h"

#include "schema/job_protocol.h"
#include "server/worker/ext/ext.h"

#include <dlfcn.h>
#include <elf.h>
#include <err.h>
#include <glib.h>
#include <nettle/base16.h>

enum { LONGEST_SYMBOL = 8192, LONGEST_NAME = 600 };

typedef struct {
    char text[LONGEST_NAME + 1];
    size_t length;
} Name;

static const Elf64_Sym *symbols;
static size_t symbol_count;
static const char *symbol_names;
static const Elf64_Nhdr *build_id;

void symbols_load(void) {
    g_autoptr(GError) error = NULL;
    GMappedFile *file = g_mapped_file_new("/proc/self/exe", false, &error);
    if (!file)
        errx(1, "%s", error->message);
    const char *image = g_mapped_file_get_contents(file);
    const Elf64_Ehdr *header = (const void *)image;
    const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
    const char *section_names = image + sections[header->e_shstrndx].sh_offset;
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        if (section->sh_type == SHT_SYMTAB) {
            symbols = (const void *)(image + section->sh_offset);
            symbol_count = section->sh_size / sizeof *symbols;
            symbol_names = image + sections[section->sh_link].sh_offset;
        } else if (strcmp(section_names + section->sh_name, ".note.gnu.build-id") == 0) {
            build_id = (const void *)(image + section->sh_offset);
        }
    }
    if (!symbols || !build_id)
        errx(1, "this worker was stripped, but crash signatures need its symbols and the cache its build id");
}

char *symbols_build_id(void) {
    char *hex = g_malloc0(BASE16_ENCODE_LENGTH((size_t)build_id->n_descsz) + 1);
    base16_encode_update(hex, build_id->n_descsz, (const uint8_t *)(build_id + 1) + sizeof ELF_NOTE_GNU);
    return hex;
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
static void find_symbols(const uintptr_t *sorted, size_t count, const char **found) {
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + symbol_count; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        const char *name = symbol_names + symbol->st_name;
        for (size_t i = lower_bound(sorted, count, symbol->st_value);
             i < count && sorted[i] - symbol->st_value < symbol->st_size; i++)
            if (!found[i] || strcmp(name, found[i]) < 0)
                found[i] = name;
    }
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
    find_symbols(sorted, count, found);
    for (size_t i = 0; i < count; i++) {
        Name name = {.length = 0};
        const char *symbol = found[lower_bound(sorted, count, addresses[i])];
        if (symbol)
            append_demangled(&name, symbol);
        else
            append_library_frame(&name, addresses[i]);
        visit(name.text);
    }
}
