#include "client/artifacts.h"

#include "client/files.h"
#include "client/report.h"

#include <sys/stat.h>

enum { MOST_MENTIONED = 3 };

static Problem *check_kind(const char *path, mode_t kind) {
    struct stat file;
    if (lstat(path, &file) != 0 || (file.st_mode & S_IFMT) == kind)
        return NULL;
    return problem_new(0, "unwritable", "cannot save an artifact, because '%s' is %s", path,
                       S_ISLNK(file.st_mode) ? "a symbolic link"
                       : kind == S_IFDIR     ? "not a folder"
                                             : "not a regular file");
}

Problem *artifact_write_below(const char *folder, const char *name, const Blob *contents) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    Problem *problem = NULL;
    for (char *slash = path + strlen(path) - strlen(name); !problem && (slash = strchr(slash, '/'));) {
        *slash = '\0';
        problem = check_kind(path, S_IFDIR);
        *slash++ = '/';
    }
    g_autofree char *parent = g_path_get_dirname(path);
    problem = problem ? problem : check_kind(path, S_IFREG);
    problem = problem ? problem : files_make_folder(parent);
    return problem ? problem : files_write(path, contents);
}

/* A normal name has its ".." only at the start. */
static const char *confined(const char *name) {
    name += *name == '/';
    while (g_str_has_prefix(name, "../"))
        name += strlen("../");
    return name;
}

static Problem *check_names_stay_apart(const FileSet *artifacts) {
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_FILE (file, artifacts) {
        const char *name = confined(file->name), *other = g_hash_table_lookup(taken, name);
        if (other)
            return problem_new(0, "unwritable", "the artifacts '%s' and '%s' would both be saved as '%s'",
                               other, file->name, name);
        g_hash_table_insert(taken, (char *)name, file->name);
    }
    return NULL;
}

Problem *artifacts_save(const FileSet *artifacts, const char *folder, const char *within) {
    Problem *problem = check_names_stay_apart(artifacts);
    if (problem)
        return problem;
    /* One name that no file system takes must not cost the others. */
    FOR_EACH_FILE (file, artifacts) {
        g_autofree char *name = g_build_filename(within, confined(file->name), NULL);
        g_autoptr(Problem) fault = artifact_write_below(folder, name, file->bytes);
        problem = problem ? problem : g_steal_pointer(&fault);
    }
    return problem;
}

void artifacts_mention(const FileSet *artifacts, const char *module_name) {
    if (!artifacts->count)
        return;
    g_autoptr(GString) note = g_string_new("the job wrote ");
    for (size_t i = 0; i < MIN(artifacts->count, MOST_MENTIONED); i++)
        g_string_append_printf(note, "%s'%s'", i ? ", " : "", artifacts->items[i].name);
    if (artifacts->count > MOST_MENTIONED)
        g_string_append_printf(note, " and %zu more", artifacts->count - MOST_MENTIONED);
    g_string_append_printf(note, "; --artifacts DIR saves %s", artifacts->count > 1 ? "them" : "it");
    report_note(module_name, note->str);
}
