#include "server/jobs/build_stamp.h"

#include "server/common/file_stamp.h"

typedef struct {
    char *path;
    struct stat then; /* all zero if there was no such file */
} File;

struct BuildStamp {
    File *program;
    File *_Atomic library; /* may be NULL */
};

static File *file_new(const char *path) {
    File *file = g_new0(File, 1);
    file->path = g_strdup(path);
    stat(path, &file->then);
    return file;
}

static void file_free(File *file) {
    if (file)
        g_free(file->path);
    g_free(file);
}

static bool file_was_replaced(const File *file) {
    struct stat now;
    return file && stat(file->path, &now) == 0 && !file_stamps_equal(&now, &file->then);
}

BuildStamp *build_stamp_new(const char *path) {
    BuildStamp *stamp = g_new0(BuildStamp, 1);
    stamp->program = file_new(path);
    return stamp;
}

void build_stamp_free(BuildStamp *stamp) {
    if (!stamp)
        return;
    file_free(stamp->program);
    file_free(stamp->library);
    g_free(stamp);
}

void build_stamp_add_library(BuildStamp *stamp, pid_t process) {
    g_autofree char *list = g_strdup_printf("/proc/%d/maps", (int)process), *maps = NULL;
    g_autoptr(GRegex) line =
        g_regex_new(" (/.*/libLLVM[^/\n]*?)( \\(deleted\\))?$", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_file_get_contents(list, &maps, NULL, NULL) || !g_regex_match(line, maps, 0, &match))
        return;
    g_autofree char *path = g_match_info_fetch(match, 1), *deleted = g_match_info_fetch(match, 2);
    File *library = file_new(path);
    if (deleted && *deleted)
        library->then = (struct stat){0};
    stamp->library = library;
}

const char *build_stamp_path(const BuildStamp *stamp) {
    return stamp->program->path;
}

bool build_stamp_is_stale(const BuildStamp *stamp) {
    return file_was_replaced(stamp->program) || file_was_replaced(stamp->library);
}

bool build_stamps_equal(const BuildStamp *a, const BuildStamp *b) {
    return file_stamps_equal(&a->program->then, &b->program->then);
}
