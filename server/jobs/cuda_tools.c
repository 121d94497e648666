#include "server/jobs/cuda_tools.h"

#include "server/common/error.h"
#include "server/common/file_stamp.h"
#include "server/common/lock.h"
#include "server/jobs/confined_channel.h"
#include "server/jobs/places.h"

#include <errno.h>
#include <string.h>

enum { LARGEST_TOOL = 1 << 30 };

const char *const cuda_tool_names[CUDA_TOOL_COUNT] = {"ptxas", "fatbinary"};

/* Glob patterns, which come after $CUDA_HOME. The last two are Debian's. */
static const char *const usual_places[] = {"/usr/local/cuda/bin", "/usr/local/cuda-*/bin", "/opt/cuda/bin",
                                           "/usr/lib/nvidia-cuda-toolkit/bin", "/usr/bin"};

typedef struct {
    char *path; /* NULL if there is none */
    struct stat stamp;
    Digest digest; /* empty unless the stamp is sure to stand for it */
} Tool;

struct CudaTools {
    char *sandbox;
    GMutex lock;    /* guards each tool's stamp and digest, and is held only briefly */
    GMutex reading; /* so that many requests at once read a program only once */
    Tool tools[CUDA_TOOL_COUNT];
};

/* The sandbox starts no shell, and a script's digest would not stand for the program behind it. */
static bool is_program(const char *path) {
    g_autoptr(GMappedFile) file =
        g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) ? g_mapped_file_new(path, false, NULL) : NULL;
    return file && g_mapped_file_get_length(file) >= 2 &&
           memcmp(g_mapped_file_get_contents(file), "#!", 2) != 0;
}

/* The folder that has ptxas, or NULL. */
static char *find_under(const char *folder, const char *subfolders) {
    g_autofree char *path = folder ? places_match(folder, subfolders, cuda_tool_names[CUDA_PTXAS]) : NULL;
    g_autofree char *whole = path ? g_canonicalize_filename(path, NULL) : NULL;
    return whole && is_program(whole) ? g_path_get_dirname(whole) : NULL;
}

static char *find_usual(void) {
    char *folder = find_under(g_getenv("CUDA_HOME"), "/bin");
    for (size_t i = 0; !folder && i < G_N_ELEMENTS(usual_places); i++)
        folder = find_under("", usual_places[i]);
    return folder;
}

CudaTools *cuda_tools_find(const Settings *settings, GError **error) {
    const char *chosen = settings->ptxas_dir;
    bool wants_none = g_strcmp0(chosen, "none") == 0;
    g_autofree char *folder = wants_none ? NULL : chosen ? find_under(chosen, "") : find_usual();
    if (chosen && !wants_none && !folder) {
        fail(error, "--ptxas-dir is %s, which holds no program ptxas; a script that starts it will not do",
             chosen);
        return NULL;
    }
    CudaTools *tools = g_new0(CudaTools, 1);
    tools->sandbox = g_build_filename(settings->worker_dir, TOOL_SANDBOX_PROGRAM, NULL);
    g_mutex_init(&tools->lock);
    g_mutex_init(&tools->reading);
    /* Both come from one folder, since a fatbinary does not know the GPUs of a later ptxas. */
    for (CudaTool tool = 0; folder && tool < CUDA_TOOL_COUNT; tool++) {
        g_autofree char *path = g_build_filename(folder, cuda_tool_names[tool], NULL);
        if (is_program(path))
            tools->tools[tool].path = g_steal_pointer(&path);
    }
    return tools;
}

void cuda_tools_free(CudaTools *tools) {
    for (CudaTool tool = 0; tool < CUDA_TOOL_COUNT; tool++)
        g_free(tools->tools[tool].path);
    g_mutex_clear(&tools->lock);
    g_mutex_clear(&tools->reading);
    g_free(tools->sandbox);
    g_free(tools);
}

const char *cuda_tools_path(const CudaTools *tools, CudaTool tool) {
    return tools->tools[tool].path;
}

const char *cuda_tools_sandbox(const CudaTools *tools) {
    return tools->sandbox;
}

static bool recall(CudaTools *tools, const Tool *tool, const struct stat *now, Digest *digest) {
    LOCK_UNTIL_RETURN(&tools->lock);
    *digest = file_stamps_equal(now, &tool->stamp) ? tool->digest : (Digest){0};
    return *digest->hex;
}

/* False, with errno, on failure. */
static bool read_digest(CudaTools *tools, Tool *tool, const struct stat *now, Digest *digest) {
    bool is_settled = file_stamp_is_settled(now);
    LOCK_UNTIL_RETURN(&tools->reading);
    if (recall(tools, tool, now, digest))
        return true;
    g_autoptr(Blob) bytes = blob_read_file(tool->path, LARGEST_TOOL);
    if (!bytes)
        return false;
    *digest = *blob_digest(bytes);
    g_mutex_lock(&tools->lock);
    tool->stamp = *now;
    tool->digest = is_settled ? *digest : (Digest){0};
    g_mutex_unlock(&tools->lock);
    return true;
}

static Problem *not_offered(CudaTool tool) {
    return problem_with_hint(
        problem_in_field("missing_tool", "emit", "this server lacks NVIDIA's %s, which makes %s",
                         cuda_tool_names[tool], tool == CUDA_PTXAS ? "a cubin" : "a fat binary"),
        g_strdup("emit ptx, which a driver loads too; or install CUDA on the server, or start irmilld with "
                 "--ptxas-dir"));
}

Problem *cuda_tools_digest(CudaTools *tools, CudaTool tool, bool may_wait, Digest *digest) {
    Tool *file = &tools->tools[tool];
    struct stat now;
    if (!file->path)
        return not_offered(tool);
    if (stat(file->path, &now) == 0 &&
        (recall(tools, file, &now, digest) || !may_wait || read_digest(tools, file, &now, digest)))
        return NULL;
    return problem_new(501, "cannot_run_tool", "the server cannot read its %s: %s", cuda_tool_names[tool],
                       g_strerror(errno));
}
