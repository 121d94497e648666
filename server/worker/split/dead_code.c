#include "server/worker/split/dead_code.h"

#include <fnmatch.h>

typedef struct Section Section;

/* One section of one part. */
struct Section {
    Object *object;
    Elf64_Shdr header, relocations;
    Section *all;  /* the sections of its object */
    Section *next; /* round the members of its group, or NULL */
    bool is_live;
};

typedef struct {
    GPtrArray *sections, *live;
    GHashTable *definitions; /* by name, the section of the first */
    GHashTable *needed;      /* the undefined symbols of what is live */
} Marking;

static void make_live(Marking *marking, Section *first) {
    for (Section *section = first; section && !section->is_live; section = section->next) {
        section->is_live = true;
        g_ptr_array_add(marking->live, section);
    }
}

/* NULL for a symbol that lies in no section of this object. */
static Section *section_of(Section *all, const Elf64_Sym *symbol) {
    return symbol->st_shndx && symbol->st_shndx < all->object->section_count ? all + symbol->st_shndx : NULL;
}

/* lld would drop a second copy of an inline function, but not its debug info. So that one stays, in a plain
 * group that nothing refers to. */
static void read_group(Section *all, const Elf64_Shdr *group, GHashTable *signatures) {
    size_t count = 0;
    Elf32_Word *words = object_group_words(all->object, group, &count);
    const Elf64_Sym signature = object_symbol(all->object, group->sh_info);
    if (!g_hash_table_add(signatures, (char *)object_symbol_name(all->object, &signature)))
        words[0] &= ~(Elf32_Word)GRP_COMDAT;
    for (size_t i = 1; i < count; i++)
        if (MAX(words[i], words[i % (count - 1) + 1]) < all->object->section_count)
            all[words[i]].next = all + words[i % (count - 1) + 1];
}

static Section *read_sections(Marking *marking, Object *object, GHashTable *signatures) {
    Section *all = g_new0(Section, object->section_count);
    for (size_t i = 0; i < object->section_count; i++) {
        all[i] = (Section){.object = object, .header = object_section(object, i), .all = all};
        g_ptr_array_add(marking->sections, all + i);
    }
    for (size_t i = 0; i < object->section_count; i++) {
        const Elf64_Shdr *header = &all[i].header;
        if (object_relocation_count(header) && header->sh_info < object->section_count)
            all[header->sh_info].relocations = *header;
        if (header->sh_type == SHT_GROUP)
            read_group(all, header, signatures);
    }
    return all;
}

static void read_definitions(Marking *marking, Section *all, GHashTable *discardable) {
    for (size_t i = all->object->first_global; i < all->object->symbol_count; i++) {
        const Elf64_Sym symbol = object_symbol(all->object, i);
        const char *name = object_symbol_name(all->object, &symbol);
        if (symbol.st_shndx == SHN_UNDEF || g_hash_table_contains(marking->definitions, name))
            continue;
        g_hash_table_insert(marking->definitions, (char *)name, section_of(all, &symbol));
        if (!g_hash_table_contains(discardable, name))
            make_live(marking, section_of(all, &symbol));
    }
}

/* Such a table describes all code, and keeps none of it alive. */
static bool is_for_unwinding(const Section *section) {
    return g_str_equal(object_section_name(section->object, &section->header), ".eh_frame") ||
           (section->header.sh_flags & SHF_LINK_ORDER);
}

static bool is_root(const Section *section) {
    const char *name = object_section_name(section->object, &section->header);
    bool holds_one_global =
        fnmatch(".@(?(l)text|?([lst])data|?([lst])bss|?([ls])rodata|gcc_except_table|ARM.extab)?(.*)", name,
                FNM_EXTMATCH) == 0;
    return (section->header.sh_flags & SHF_ALLOC) && !section->next &&
           (!holds_one_global || (section->header.sh_flags & SHF_GNU_RETAIN));
}

static void follow_relocations(Marking *marking, const Section *section) {
    bool spares_code = is_for_unwinding(section);
    for (size_t i = 0;
         (section->header.sh_flags & SHF_ALLOC) && i < object_relocation_count(&section->relocations); i++) {
        size_t index = object_relocation_symbol(section->object, &section->relocations, i);
        const Elf64_Sym symbol = object_symbol(section->object, index);
        const char *name = object_symbol_name(section->object, &symbol);
        void *target = section_of(section->all, &symbol);
        if (index >= section->object->first_global &&
            !g_hash_table_lookup_extended(marking->definitions, name, NULL, &target))
            g_hash_table_add(marking->needed, (char *)name);
        /* An inline function's table of landing pads is in its group, and lives with that. */
        if (target &&
            !(spares_code && index < section->object->first_global &&
              ((((Section *)target)->header.sh_flags & SHF_EXECINSTR) || ((Section *)target)->next)))
            make_live(marking, target);
    }
}

/* Linkers refuse half of a pair, as of those for thread-local storage, so dead code loses all its
 * relocations. */
static void cancel_needless_relocations(Marking *marking, const Section *section, GHashTable *needless) {
    bool is_dead_code = !section->is_live && (section->header.sh_flags & SHF_EXECINSTR);
    for (size_t i = 0; i < object_relocation_count(&section->relocations); i++) {
        size_t index = object_relocation_symbol(section->object, &section->relocations, i);
        if (is_dead_code)
            object_cancel_relocation(section->object, &section->relocations, i);
        if (index < section->object->first_global)
            continue;
        const Elf64_Sym symbol = object_symbol(section->object, index);
        const char *name = object_symbol_name(section->object, &symbol);
        if (g_hash_table_contains(marking->definitions, name) || g_hash_table_contains(marking->needed, name))
            continue;
        object_cancel_relocation(section->object, &section->relocations, i);
        g_hash_table_add(needless, (char *)name);
    }
}

/* Or the final link might take it in place of another object's sound copy. */
static void open_if_dead(const Section *group) {
    size_t count = 0;
    Elf32_Word *words = object_group_words(group->object, &group->header, &count);
    if (count > 1 && words[1] < group->object->section_count && !group->all[words[1]].is_live)
        words[0] &= ~(Elf32_Word)GRP_COMDAT;
}

void dead_code_disarm(Object *objects, size_t count, char *const *discardable, GStrvBuilder *local,
                      GStrvBuilder *removed) {
    g_autoptr(GPtrArray) sections = g_ptr_array_new(), live = g_ptr_array_new();
    g_autoptr(GHashTable) definitions = g_hash_table_new(g_str_hash, g_str_equal),
                          needed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) may_die = g_hash_table_new(g_str_hash, g_str_equal),
                          signatures = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) needless = g_hash_table_new(g_str_hash, g_str_equal);
    Marking marking = {sections, live, definitions, needed};
    for (char *const *name = discardable; name && *name; name++)
        g_hash_table_add(may_die, *name);
    for (size_t i = 0; i < count; i++)
        read_definitions(&marking, read_sections(&marking, &objects[i], signatures), may_die);
    for (guint i = 0; i < sections->len; i++)
        if (is_root(sections->pdata[i]))
            make_live(&marking, sections->pdata[i]);
    for (guint i = 0; i < live->len; i++)
        follow_relocations(&marking, live->pdata[i]);

    for (guint i = 0; i < sections->len; i++) {
        const Section *section = sections->pdata[i];
        cancel_needless_relocations(&marking, section, needless);
        if (section->header.sh_type == SHT_GROUP)
            open_if_dead(section);
    }
    for (char *const *name = discardable; name && *name; name++) {
        const Section *section = g_hash_table_lookup(definitions, *name);
        if (section && !section->is_live)
            g_strv_builder_add(local, *name);
    }
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(needless, NULL);
    g_strv_builder_addv(removed, names);
}
