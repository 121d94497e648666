#include "server/worker/process/files.h"

#include "schema/file_set.h"

#include <errno.h>
#include <sys/mman.h>

enum { SLOT_COUNT = 1 << 18, CHUNK_BYTES = 64 * 1024 };
_Static_assert((int)MOST_NAMES < (int)SLOT_COUNT, "a search ends at an empty slot");

typedef struct {
    const char *name;
    File *file; /* NULL once it is removed */
} Slot;

typedef char Name[LONGEST_FILE_NAME + 1];

static FileLimits limits;
static Slot *slots; /* mapped on first use, since most jobs have no files */
static size_t name_count, written_count;
static uint64_t written_bytes;

void files_limit(const FileLimits *given) {
    limits = *given;
}

static void *checked(void *mapping) {
    if (mapping == MAP_FAILED)
        limits.on_no_memory();
    return mapping;
}

static void *map_zeros(size_t size) {
    return checked(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

void *files_allocate(size_t size) {
    static char *chunk;
    static size_t left;
    size = (size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
    if (size > left) {
        left = MAX(size, CHUNK_BYTES);
        chunk = map_zeros(left);
    }
    left -= size;
    return chunk + left;
}

static bool normalize(const char *name, Name normal) {
    if (g_strlcpy(normal, name, sizeof(Name)) >= sizeof(Name))
        return false;
    file_name_normalize(normal);
    return *name;
}

/* The name's slot, or the empty one where it belongs. */
static Slot *slot_of(const char *normal) {
    if (!slots)
        slots = map_zeros(SLOT_COUNT * sizeof *slots);
    size_t at = g_str_hash(normal) % SLOT_COUNT;
    while (slots[at].name && strcmp(slots[at].name, normal) != 0)
        at = (at + 1) % SLOT_COUNT;
    return &slots[at];
}

static Slot *claim_slot(const char *normal) {
    Slot *slot = slot_of(normal);
    if (slot->name)
        return slot;
    if (++name_count > MOST_NAMES)
        limits.on_too_many();
    slot->name = memcpy(files_allocate(strlen(normal) + 1), normal, strlen(normal));
    return slot;
}

static File *new_file(void) {
    static uint64_t count;
    File *file = files_allocate(sizeof *file);
    file->number = ++count;
    return file;
}

static void make_folders_above(char *normal) {
    for (char *slash = strchr(normal + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        files_make_folder(normal);
        *slash = '/';
    }
}

void files_add(const char *name, ExtBytes content) {
    Name normal;
    if (!normalize(name, normal))
        return;
    File *file = claim_slot(normal)->file = new_file();
    file->bytes = (char *)content.bytes;
    file->size = content.size;
    make_folders_above(normal);
}

void files_add_name(const char *name, const char *existing) {
    Name normal;
    if (!normalize(name, normal) || files_find(name))
        return;
    claim_slot(normal)->file = files_find(existing);
    make_folders_above(normal);
}

File *files_find(const char *name) {
    static File top = {.is_folder = true};
    Name normal;
    if (!normalize(name, normal))
        return NULL;
    return !*normal || strcmp(normal, "/") == 0 ? &top : slots ? slot_of(normal)->file : NULL;
}

ExtBytes files_content(const char *name) {
    const File *file = files_find(name);
    return file && !file->is_folder ? (ExtBytes){file->bytes, file->size} : (ExtBytes){0};
}

void files_resize(File *file, size_t size) {
    if (size > file->size && size - file->size > limits.most_written_bytes - written_bytes)
        limits.on_too_large();
    written_bytes += size - file->size;
    if (size >= file->capacity) {
        size_t capacity = size + size / 2 + 1;
        file->bytes = checked(mremap(file->bytes, file->capacity, capacity, MREMAP_MAYMOVE));
        file->capacity = capacity;
    }
    if (size < file->size)
        memset(file->bytes + size, 0, file->size - size);
    file->size = size;
}

static void start_writing(File *file) {
    if (file->is_written)
        return;
    if (++written_count > MOST_FILES)
        limits.on_too_many();
    ExtBytes sent = {file->bytes, file->size};
    *file = (File){.bytes = map_zeros(1), .capacity = 1, .number = file->number, .is_written = true};
    files_resize(file, sent.size);
    if (sent.size)
        memcpy(file->bytes, sent.bytes, sent.size);
}

/* The slot for a file that is about to be written, or NULL. */
static Slot *slot_to_write(const char *name) {
    Name normal;
    const File *known = files_find(name);
    if (!normalize(name, normal) || (known && known->is_folder) || file_name_fault(normal))
        return NULL;
    make_folders_above(normal);
    return claim_slot(normal);
}

File *files_open_to_write(const char *name) {
    Slot *slot = slot_to_write(name);
    if (!slot)
        return NULL;
    if (!slot->file)
        slot->file = new_file();
    start_writing(slot->file);
    return slot->file;
}

int files_make_folder(const char *name) {
    Name normal;
    if (!normalize(name, normal))
        return -ENOENT;
    if (files_find(name))
        return -EEXIST;
    (claim_slot(normal)->file = new_file())->is_folder = true;
    return 0;
}

static Slot *slot_of_file(const char *name) {
    Name normal;
    return files_content(name).bytes && normalize(name, normal) ? slot_of(normal) : NULL;
}

/* Its bytes still count, since a descriptor may hold it. */
static void unlink_slot(Slot *slot) {
    written_count -= slot->file && slot->file->is_written;
    slot->file = NULL;
}

int files_remove(const char *name) {
    Slot *slot = slot_of_file(name);
    if (slot)
        unlink_slot(slot);
    return slot ? 0 : -ENOENT;
}

int files_rename(const char *from, const char *to) {
    Slot *source = slot_of_file(from), *target = source ? slot_to_write(to) : NULL;
    if (!target)
        return source ? -EINVAL : -ENOENT;
    if (source != target) {
        start_writing(source->file);
        unlink_slot(target);
        target->file = g_steal_pointer(&source->file);
    }
    return 0;
}

void files_each_written(void (*visit)(const char *name, ExtBytes content)) {
    for (size_t i = 0; written_count && i < SLOT_COUNT; i++)
        if (slots[i].file && slots[i].file->is_written)
            visit(slots[i].name, (ExtBytes){slots[i].file->bytes, slots[i].file->size});
}

uint64_t files_written_bytes(void) {
    return written_bytes;
}
