#include "client/dropin/writing.h"

#include "client/files.h"

#include <sys/stat.h>

/* The path for a name that is `start` and then a part of the server's choice, or NULL. That part leads into
 * no other folder, and replaces neither the input nor anything but a regular file. */
static char *completed(const Invocation *invocation, const char *start, const char *suffix,
                       const char *name) {
    g_autofree char *normal = g_strconcat(start, "x", NULL); /* so that a last "/" or "." stays */
    file_name_normalize(normal);
    size_t length = strlen(normal) - 1;
    if (strncmp(name, normal, length) != 0 || strchr(name + length, '/') ||
        !g_str_has_suffix(name + length, suffix))
        return NULL;
    g_autofree char *path = g_strconcat(start, name + length, NULL);
    struct stat old;
    bool is_free =
        lstat(path, &old) != 0 || (S_ISREG(old.st_mode) && !files_are_same(path, invocation->input));
    return is_free ? g_steal_pointer(&path) : NULL;
}

static char *path_by_flag(const Invocation *invocation, const NamedPath *named, const char *name) {
    if (named->use == FLAG_WRITES_GRAPHS)
        return completed(invocation, named->path, ".dot", name);
    if (named->use == FLAG_WRITES_DUMPS && *named->path) {
        g_autofree char *start = g_strconcat(named->path, "/", NULL);
        return completed(invocation, start, ".ll", name);
    }
    g_autofree char *normal = file_name_normal(named->path);
    return named->use == FLAG_WRITES && g_str_equal(normal, name) ? g_strdup(named->path) : NULL;
}

static Problem *find_path(const Invocation *invocation, const char *name, char **path, bool *makes_folder) {
    for (guint i = 0; !*path && i < invocation->paths->len; i++) {
        const NamedPath *named = &g_array_index(invocation->paths, NamedPath, i);
        *path = path_by_flag(invocation, named, name);
        *makes_folder = *path && named->use == FLAG_WRITES_DUMPS;
    }
    *path = *path ? *path : completed(invocation, "", ".dot", name);
    /* dot-callgraph names its file after the module. */
    *path = *path ? *path : completed(invocation, invocation->input, ".callgraph.dot", name);
    if (!*path)
        return problem_new(0, "unsupported", "the job writes '%s', which no option of LLVM's own names",
                           name);
    if (strlen(basename(*path)) > NAME_MAX)
        return problem_new(0, "unwritable", "cannot write '%s': its name is too long", *path);
    g_autofree char *folder = g_path_get_dirname(*path);
    return *makes_folder || g_file_test(folder, G_FILE_TEST_IS_DIR)
               ? NULL
               : problem_new(0, "unwritable", "cannot write '%s': there is no folder '%s'", *path, folder);
}

static Problem *place_each(const Invocation *invocation, const FileSet *artifacts, bool writes) {
    FOR_EACH_FILE (file, artifacts) {
        g_autofree char *path = NULL;
        bool makes_folder = false;
        Problem *problem = find_path(invocation, file->name, &path, &makes_folder);
        g_autofree char *folder = !problem && writes && makes_folder ? g_path_get_dirname(path) : NULL;
        if (folder)
            problem = files_make_folder(folder);
        if (!problem && writes)
            problem = files_write(path, file->bytes);
        if (problem)
            return problem;
    }
    return NULL;
}

Problem *writing_check(const Invocation *invocation, const FileSet *artifacts) {
    return place_each(invocation, artifacts, false);
}

Problem *writing_save(const Invocation *invocation, const FileSet *artifacts) {
    return place_each(invocation, artifacts, true);
}
