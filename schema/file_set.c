#include "schema/file_set.h"

void file_name_normalize(char *name) {
    char *const root = name + (*name == '/'), *end = root, *floor = root;
    for (const char *part = root; *part;) {
        size_t length = strcspn(part, "/");
        const char *next = part + length + (part[length] == '/');
        bool goes_up = length == 2 && strncmp(part, "..", 2) == 0;
        if (goes_up && end > floor) {
            while (end > floor && *--end != '/') {
            }
        } else if (length && !(length == 1 && *part == '.') && !(goes_up && root != name)) {
            if (end > root)
                *end++ = '/';
            memmove(end, part, length);
            end += length;
            floor = goes_up ? end : floor;
        }
        part = next;
    }
    *end = '\0';
}

char *file_name_normal(const char *name) {
    char *normal = g_strdup(name);
    file_name_normalize(normal);
    return normal;
}

const char *file_name_fault(const char *name) {
    if (strlen(name) > LONGEST_FILE_NAME)
        return "is longer than 4095 bytes";
    if (!g_utf8_validate(name, -1, NULL))
        return "is not valid UTF-8";
    for (const char *c = name; *c; c++)
        if (g_ascii_iscntrl(*c))
            return "holds a control character";
    char normal[LONGEST_FILE_NAME + 1];
    g_strlcpy(normal, name, sizeof normal);
    file_name_normalize(normal);
    bool is_folder =
        !*normal || g_str_equal(normal, "/") || g_str_equal(normal, "..") || g_str_has_suffix(normal, "/..");
    return is_folder ? "is empty, or that of a folder" : NULL;
}

/* Where the name is, or belongs. */
static size_t place_of(const FileSet *set, const char *normal) {
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(set->items[middle].name, normal) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

NamedFile *file_set_find(const FileSet *set, const char *name) {
    if (!set->count)
        return NULL;
    g_autofree char *normal = file_name_normal(name);
    size_t place = place_of(set, normal);
    return place < set->count && g_str_equal(set->items[place].name, normal) ? &set->items[place] : NULL;
}

static Problem *refusal(const char *name, const char *complaint) {
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    return problem_in_field("invalid_value", "files", "the file '%.200s' %s", valid, complaint);
}

Problem *file_set_add(FileSet *set, const char *name, Blob *bytes, const Digest *digest) {
    const char *fault = file_name_fault(name);
    g_autofree char *complaint = fault ? g_strconcat("has a name that ", fault, NULL) : NULL;
    if (complaint)
        return refusal(name, complaint);
    digest = bytes ? blob_digest(bytes) : digest;
    NamedFile *known = file_set_find(set, name);
    if (known && !g_str_equal(known->digest.hex, digest->hex))
        return refusal(name, "is given twice, with different contents");
    if (known && bytes && !known->bytes)
        known->bytes = blob_ref(bytes);
    if (known)
        return NULL;
    if (set->count == MOST_FILES)
        return problem_in_field("invalid_value", "files", "there are more than %d files", MOST_FILES);
    NamedFile file = {file_name_normal(name), *digest, bytes ? blob_ref(bytes) : NULL};
    size_t place = place_of(set, file.name);
    set->items = g_renew(NamedFile, set->items, set->count + 1);
    memmove(set->items + place + 1, set->items + place, (set->count++ - place) * sizeof file);
    set->items[place] = file;
    return NULL;
}

Problem *file_set_add_text(FileSet *set, const char *text) {
    const char *colon = strrchr(text, ':');
    Digest digest;
    if (!colon || !digest_parse(colon + 1, &digest))
        return refusal(text, "must be given as NAME:SHA256, with 64 hex digits");
    g_autofree char *name = g_strndup(text, (size_t)(colon - text));
    return file_set_add(set, name, NULL, &digest);
}

static Problem *add_member(FileSet *set, const char *name, const json_t *content) {
    const json_t *text = json_object_get(content, "text");
    const char *hex = json_get_text(content, "sha256");
    g_autoptr(Blob) bytes = json_is_string(text)
                                ? blob_copy(json_string_value(text), json_string_length(text))
                                : json_base64_decode(json_object_get(content, "base64"));
    Digest digest;
    if (json_object_size(content) == 1 && (bytes || (hex && digest_parse(hex, &digest))))
        return file_set_add(set, name, bytes, &digest);
    return refusal(name, "must be an object with one member: text, valid base64, or sha256 of 64 hex digits");
}

Problem *file_set_add_json(FileSet *set, const json_t *object) {
    const char *name;
    json_t *content;
    json_object_foreach ((json_t *)object, name, content) {
        Problem *problem = add_member(set, name, content);
        if (problem)
            return problem;
    }
    return NULL;
}

json_t *file_set_to_json(const FileSet *set) {
    json_t *object = json_object();
    FOR_EACH_FILE (file, set)
        json_object_set_new(object, file->name, json_pack("{ss}", "sha256", file->digest.hex));
    return object;
}

size_t file_set_size(const FileSet *set) {
    size_t size = 0;
    FOR_EACH_FILE (file, set)
        size += file->bytes ? blob_size(file->bytes) : 0;
    return size;
}

FileSet file_set_copy(const FileSet *set) {
    FileSet copy = {g_memdup2(set->items, set->count * sizeof *set->items), set->count};
    FOR_EACH_FILE (file, &copy) {
        file->name = g_strdup(file->name);
        file->bytes = file->bytes ? blob_ref(file->bytes) : NULL;
    }
    return copy;
}

void file_set_clear(FileSet *set) {
    FOR_EACH_FILE (file, set) {
        g_free(file->name);
        blob_unref(file->bytes);
    }
    g_free(set->items);
    *set = (FileSet){0};
}
