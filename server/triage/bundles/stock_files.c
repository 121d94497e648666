#include "server/triage/bundles/stock_files.h"

#include "server/triage/bundles/stock_options.h"

/* Within what file systems take, with room for the folder that a bundle is unpacked in. */
enum { LONGEST_PART = 255, LONGEST_PATH = 1024, KEPT_CHARACTERS = 48 };

/* Options whose values are paths even if they are relative. */
static const char *const path_options[] = {"I",        "*-dir*",  "*-export", "*-file*",   "*-mapping",
                                           "*-output", "*-path*", "*-prefix", "*-summar*", NULL};

static bool leads_outside(const char *normal) {
    return *normal == '/' || g_str_equal(normal, "..") || g_str_has_prefix(normal, "../");
}

/* It keeps the structure, so that a folder maps to the folder of its files. */
static char *kept_inside(const char *normal) {
    g_auto(GStrv) parts = g_strsplit(normal, "/", -1);
    GString *path = g_string_new(NULL);
    for (char **part = parts; *part; part++)
        g_string_append_printf(path, "%s%s", part == parts ? "" : "/",
                               !**part                    ? "_root"
                               : g_str_equal(*part, "..") ? "_up"
                                                          : *part);
    return g_string_free(path, false);
}

/* `taken` maps the paths so far to true for a file, and false for a folder. */
static bool take(json_t *taken, const char *path) {
    bool is_free = strlen(path) <= LONGEST_PATH && !json_object_get(taken, path);
    g_autoptr(json_t) folders = json_object();
    for (const char *end = path; is_free; end++) {
        size_t length = strcspn(end, "/");
        end += length;
        is_free =
            length <= LONGEST_PART && !json_is_true(json_object_getn(taken, path, (size_t)(end - path)));
        json_object_setn_new(folders, path, (size_t)(end - path), json_boolean(!*end));
        if (!*end)
            break;
    }
    if (is_free)
        json_object_update(taken, folders);
    return is_free;
}

static char *take_another(json_t *taken, const char *name, size_t *number) {
    g_autofree char *base = g_path_get_basename(name);
    const char *ending = g_utf8_offset_to_pointer(base, MAX(g_utf8_strlen(base, -1) - KEPT_CHARACTERS, 0));
    g_autofree char *path = kept_inside(name);
    while (!take(taken, path)) {
        g_free(path);
        path = g_strdup_printf("_%zu/%s", ++*number, ending);
    }
    return g_steal_pointer(&path);
}

json_t *stock_files_places(const FileSet *files) {
    g_autoptr(json_t) taken = json_object();
    json_t *places = json_object();
    size_t number = 0;
    FOR_EACH_FILE (file, files)
        if (!leads_outside(file->name) && take(taken, file->name))
            json_set_text(places, file->name, file->name);
    FOR_EACH_FILE (file, files) {
        g_autofree char *path =
            json_object_get(places, file->name) ? NULL : take_another(taken, file->name, &number);
        json_set_text(places, file->name, path);
    }
    return places;
}

typedef struct {
    const FileSet *files;
    const json_t *places;
    bool is_path; /* by the name of its option */
} Renaming;

static bool is_folder(const FileSet *files, const char *normal) {
    size_t length = strlen(normal);
    FOR_EACH_FILE (file, files)
        if (strncmp(file->name, normal, length) == 0 && file->name[length] == '/')
            return true;
    return false;
}

/* NULL if the text names neither a file nor a folder of files. */
static char *place_of(const Renaming *renaming, const char *text) {
    g_autofree char *normal = file_name_normal(text);
    const char *place = json_get_text(renaming->places, normal);
    if (place)
        return g_strdup(place);
    return strchr(text, '/') && *normal && is_folder(renaming->files, normal) ? kept_inside(normal) : NULL;
}

static gboolean rename_piece(const GMatchInfo *match, GString *renamed, void *data) {
    const Renaming *renaming = data;
    g_autofree char *piece = g_match_info_fetch(match, 0), *normal = file_name_normal(piece);
    g_autofree char *place = place_of(renaming, piece);
    if (!place && leads_outside(normal))
        place = g_strdelimit(kept_inside(normal), "/", '_');
    else if (!place && renaming->is_path && *normal)
        place = g_strdelimit(g_steal_pointer(&normal), "/", '_');
    g_string_append(renamed, place ? place : piece);
    return false;
}

/* Replaces what follows the first `skipped` bytes: one name, or else a list or a pipeline that may hold some.
 */
static void rename_within(const Renaming *renaming, char **text, size_t skipped) {
    g_autofree char *old = *text, *start = g_strndup(old, skipped), *rest = place_of(renaming, old + skipped);
    g_autoptr(GRegex) pieces = g_regex_new(renaming->is_path ? "[^,]+" : "[^,;=<>()]+", 0, 0, NULL);
    if (!rest)
        rest = g_regex_replace_eval(pieces, old + skipped, -1, 0, 0, rename_piece, (void *)renaming, NULL);
    *text = g_strconcat(start, rest, NULL);
}

static void rename_in_options(Renaming renaming, char **words) {
    for (; words && *words; words++) {
        g_autofree char *name = stock_option_name(*words);
        renaming.is_path &= !name;
        for (const char *const *pattern = path_options; name && *pattern; pattern++)
            renaming.is_path |= g_pattern_match_simple(*pattern, name);
        if (!name || strchr(*words, '='))
            rename_within(&renaming, words, name ? strcspn(*words, "=") + 1 : 0);
    }
}

void stock_files_localize(Request *request) {
    g_auto(FileSet) files = request->files;
    g_autoptr(json_t) places = stock_files_places(&files);
    const Renaming renaming = {.files = &files, .places = places};
    request->files = (FileSet){0};
    FOR_EACH_FILE (file, &files)
        problem_free(file_set_add(&request->files, json_get_text(places, file->name), file->bytes, NULL));
    char **const lists[] = {request->with, request->plugins, request->load};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (char **name = lists[i]; name && *name; name++)
            rename_within(&renaming, name, 0);
    if (request->passes)
        rename_within(&renaming, &request->passes, 0);
    rename_in_options(renaming, request->llvm_args);
    rename_in_options(renaming, request->cc1);
}
