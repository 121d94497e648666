/* Where the client keeps the user's own files, by the XDG rules. Free the paths with g_free. */
#pragma once

#include <glib.h>
#include <stdbool.h>

static inline char *user_runtime_file(const char *name) {
    return g_build_filename(g_get_user_runtime_dir(), "irmill", name, NULL);
}

static inline char *user_state_file(const char *name) {
    return g_build_filename(g_get_user_state_dir(), "irmill", name, NULL);
}

static inline bool user_make_folder_for(const char *file) {
    g_autofree char *folder = g_path_get_dirname(file);
    return g_mkdir_with_parents(folder, 0700) == 0;
}
