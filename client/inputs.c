#include "client/inputs.h"

#include "client/files.h"

#include <errno.h>
#include <fts.h>

enum { MOST_INPUTS = 1000000 };

static bool is_folder(const char *operand) {
    return !files_is_standard(operand) && g_file_test(operand, G_FILE_TEST_IS_DIR);
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_passed_over(const FTSENT *entry, const char *const passed_over[2]) {
    if (entry->fts_level == FTS_ROOTLEVEL)
        return false;
    for (size_t i = 0; entry->fts_info == FTS_D && i < 2; i++)
        if (passed_over[i] && files_are_same(entry->fts_path, passed_over[i]))
            return true;
    return entry->fts_name[0] == '.';
}

/* A link that leads nowhere counts, so that it is reported. */
static bool is_module(const FTSENT *entry) {
    return files_stem_length(entry->fts_name) < entry->fts_namelen &&
           (entry->fts_info == FTS_F || (entry->fts_info == FTS_SL && !is_folder(entry->fts_path)));
}

static Problem *unreadable(const char *path, int error) {
    return problem_new(0, "unreadable", "cannot read '%s': %s", path, g_strerror(error));
}

static Problem *search(char *folder, const char *const passed_over[2], GPtrArray *paths) {
    FTS *tree = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!tree)
        return unreadable(folder, errno);
    guint before = paths->len;
    Problem *problem = NULL;
    for (FTSENT *entry; !problem && (entry = fts_read(tree));) {
        if (is_passed_over(entry, passed_over))
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            problem = unreadable(entry->fts_path, entry->fts_errno);
        else if (is_module(entry))
            g_ptr_array_add(paths, g_strdup(entry->fts_path));
        if (!problem && paths->len > MOST_INPUTS)
            problem = problem_new(0, "usage", "there are more than %d inputs", MOST_INPUTS);
    }
    fts_close(tree);
    if (!problem && paths->len == before)
        return problem_new(0, "unreadable", "the folder '%s' holds no .ll, .bc or .mir file", folder);
    return problem;
}

/* Where the part of a whole path starts that lies below the deepest folder that holds every operand. */
static size_t common_length(char *const *operands) {
    g_autofree char *common = NULL;
    for (; *operands; operands++) {
        if (files_is_standard(*operands))
            continue;
        g_autofree char *whole = g_canonicalize_filename(*operands, NULL);
        g_autofree char *path = g_build_filename(whole, is_folder(*operands) ? "/" : NULL, NULL);
        common = common ? common : g_strdup(path);
        size_t same = 0;
        while (common[same] && common[same] == path[same])
            same++;
        common[same] = '\0';
        strrchr(common, '/')[1] = '\0';
    }
    return common ? strlen(common) : 0;
}

static bool has_equal_stems(const GPtrArray *paths) {
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < paths->len; i++) {
        const char *name = basename(paths->pdata[i]);
        if (!g_hash_table_add(stems, g_strndup(name, files_stem_length(name))))
            return true;
    }
    return false;
}

static char *place_of(const char *path, size_t common) {
    if (files_is_standard(path))
        return g_strdup("stdin");
    if (!common)
        return g_path_get_basename(path);
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    return g_strdup(whole + common);
}

Problem *inputs_find(char *const *operands, const char *const passed_over[2], Inputs *inputs) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (char *const *operand = operands; *operand; operand++) {
        if (!is_folder(*operand)) {
            g_ptr_array_add(paths, g_strdup(*operand));
            continue;
        }
        inputs->has_folder = true;
        Problem *problem = search(*operand, passed_over, paths);
        if (problem)
            return problem;
    }
    size_t common = inputs->has_folder || has_equal_stems(paths) ? common_length(operands) : 0;
    inputs->count = paths->len;
    inputs->items = g_new(Input, paths->len);
    for (guint i = 0; i < paths->len; i++)
        inputs->items[i] = (Input){g_strdup(paths->pdata[i]), place_of(paths->pdata[i], common)};
    return NULL;
}

void inputs_clear(Inputs *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        g_free(inputs->items[i].path);
        g_free(inputs->items[i].place);
    }
    g_free(inputs->items);
}

Problem *inputs_name_request(Request *request, const char *path) {
    if (request->name || files_is_standard(path))
        return NULL;
    g_autofree char *name = g_utf8_make_valid(path, -1);
    return request_set_from_text(request, "name", name);
}
