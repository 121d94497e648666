#include "server/jobs/libraries.h"

#include "server/common/error.h"
#include "server/common/file_stamp.h"
#include "server/common/lock.h"
#include "server/jobs/places.h"
#include "support/nearest.h"

#include <errno.h>

enum { LARGEST_LIBRARY = 256 << 20 };

/* Glob patterns, the most likely to be meant first. */
static const struct {
    const char *name;
    size_t setting;
    const char *home_variable; /* stands for the first part of a place that starts with '$' */
    const char *places[8];
} usual_places[] = {
    {"libdevice",
     offsetof(Settings, libdevice_dir),
     "CUDA_HOME",
     {"$/nvvm/libdevice", "/usr/local/cuda/nvvm/libdevice", "/usr/local/cuda-*/nvvm/libdevice",
      "/opt/cuda/nvvm/libdevice", "/usr/lib/nvidia-cuda-toolkit/libdevice"}},
    {"rocm",
     offsetof(Settings, rocm_dir),
     "ROCM_PATH",
     {"$/amdgcn/bitcode", "/opt/rocm/amdgcn/bitcode", "/opt/rocm-*/amdgcn/bitcode",
      "/usr/lib/*/amdgcn/bitcode", "/usr/lib/llvm-*/lib/clang/*/amdgcn/bitcode"}},
    {"libclc",
     offsetof(Settings, libclc_dir),
     NULL,
     {"/usr/lib/clc", "/usr/share/clc", "/usr/local/share/clc"}},
};

typedef struct {
    char *path; /* NULL if there is none */
    struct stat stamp;
    bool is_settled;
    Blob *bytes;
} File;

struct Libraries {
    GMutex lock; /* guards each file's stamp and bytes */
    File files[LIBRARY_FILE_COUNT];
};

static bool find_in(Libraries *libraries, const char *name, const char *folder, const char *subfolders) {
    bool found = false;
    for (LibraryFile file = 0; file < LIBRARY_FILE_COUNT; file++)
        if (strcmp(library_files[file].library, name) == 0) {
            libraries->files[file].path = places_match(folder, subfolders, library_files[file].pattern);
            found |= libraries->files[file].path != NULL;
        }
    return found;
}

Libraries *libraries_find(const Settings *settings, GError **error) {
    Libraries *libraries = g_new0(Libraries, 1);
    g_mutex_init(&libraries->lock);
    for (size_t i = 0; i < G_N_ELEMENTS(usual_places); i++) {
        const char *name = usual_places[i].name;
        const char *chosen = *(char *const *)((const char *)settings + usual_places[i].setting);
        if (chosen && !find_in(libraries, name, chosen, "")) {
            fail(error, "--%s-dir is %s, which holds no bitcode of %s", name, chosen, name);
            libraries_free(libraries);
            return NULL;
        }
        for (const char *const *place = usual_places[i].places; !chosen && *place; place++) {
            const char *home = **place == '$' ? g_getenv(usual_places[i].home_variable) : "";
            if (home && find_in(libraries, name, home, *place + (**place == '$')))
                break;
        }
    }
    return libraries;
}

void libraries_free(Libraries *libraries) {
    for (LibraryFile file = 0; file < LIBRARY_FILE_COUNT; file++) {
        g_free(libraries->files[file].path);
        blob_unref(libraries->files[file].bytes);
    }
    g_mutex_clear(&libraries->lock);
    g_free(libraries);
}

/* A new reference to what the file holds now. NULL, with errno, if it cannot be read. */
static Blob *current_bytes(Libraries *libraries, LibraryFile index) {
    LOCK_UNTIL_RETURN(&libraries->lock);
    File *file = &libraries->files[index];
    struct stat now;
    if (stat(file->path, &now) != 0)
        return NULL;
    if (!file->bytes || !file->is_settled || !file_stamps_equal(&now, &file->stamp)) {
        file->is_settled = file_stamp_is_settled(&now);
        blob_unref(file->bytes);
        file->bytes = blob_read_file(file->path, LARGEST_LIBRARY);
        file->stamp = now;
    }
    return file->bytes ? blob_ref(file->bytes) : NULL;
}

/* False, with errno, if it cannot be read. */
static bool add_file(Libraries *libraries, LibraryFile file, FileSet *set) {
    g_autoptr(Blob) bytes = current_bytes(libraries, file);
    if (bytes)
        problem_free(file_set_add(set, library_files[file].name, bytes, NULL));
    return bytes != NULL;
}

static Problem *not_offered(const char *name) {
    Nearest nearest = {.typed = name};
    for (size_t i = 0; i < G_N_ELEMENTS(usual_places); i++)
        nearest_consider(&nearest, usual_places[i].name);
    return problem_with_hint(
        problem_in_field("unknown_library", "link",
                         "this server has no device library '%s', and no file of that name was sent", name),
        strcmp(nearest.best, name) == 0 ? g_strdup_printf("install it, or start irmilld with --%s-dir", name)
                                        : nearest_hint(&nearest));
}

static Problem *select_one(Libraries *libraries, const char *name, FileSet *set) {
    bool offered = false;
    for (LibraryFile file = 0; file < LIBRARY_FILE_COUNT; file++) {
        if (!libraries->files[file].path || strcmp(library_files[file].library, name) != 0)
            continue;
        offered = true;
        if (!add_file(libraries, file, set))
            return problem_new(503, "library_unreadable", "the server cannot read its %s: %s", name,
                               g_strerror(errno));
    }
    return offered ? NULL : not_offered(name);
}

Problem *libraries_select(Libraries *libraries, const Request *request, FileSet *set) {
    Problem *problem = NULL;
    for (char **name = request->link; name && *name && !problem; name++)
        if (request_links_from_server(request, *name))
            problem = select_one(libraries, *name, set);
    return problem;
}

FileSet libraries_select_all(Libraries *libraries) {
    FileSet set = {0};
    for (LibraryFile file = 0; file < LIBRARY_FILE_COUNT; file++)
        if (libraries->files[file].path)
            add_file(libraries, file, &set);
    return set;
}
