#include "client/dropin/default_llvm.h"

#include "client/fallback.h"
#include "client/launcher/capture.h"
#include "client/user_folders.h"
#include "support/digest.h"

#include <sys/stat.h>

#define VERSION_MARK "LLVM version "

/* Serves this process even where the note cannot be written. */
static char *heard;

static char *note_path(void) {
    const char *named = g_getenv("IRMILL_SERVER"), *server = named ? named : "";
    g_autofree char *name = g_strdup_printf("llvm-%.16s", digest_of(server, strlen(server)).hex);
    return user_runtime_file(name);
}

static char *read_note(const char *path) {
    char *version = NULL;
    g_file_get_contents(path, &version, NULL, NULL);
    return version;
}

void default_llvm_note(const char *version) {
    if (!version)
        return;
    g_free(heard);
    heard = g_strdup(version);
    g_autofree char *path = note_path(), *noted = read_note(path);
    if (g_strcmp0(noted, version) != 0 && user_make_folder_for(path))
        g_file_set_contents_full(path, version, -1, G_FILE_SET_CONTENTS_CONSISTENT, S_IRUSR | S_IWUSR, NULL);
}

static bool has_version(const char *path, const char *version) {
    g_auto(Capture) capture = {0};
    if (!capture_run(path, (char *[]){(char *)path, "--version", NULL}, NULL, &capture))
        return false;
    g_autofree char *line = g_strconcat(VERSION_MARK, version, "\n", NULL);
    return memmem(blob_bytes(capture.output), blob_size(capture.output), line, strlen(line)) != NULL;
}

/* Each program is passed over before it is asked, since it may be a wrapper that leads back here. */
static char *find_by_name(const char *name, const char *version) {
    for (char *path; (path = fallback_find(name)); g_free(path)) {
        fallback_pass_over(path);
        if (has_version(path, version))
            return path;
    }
    return NULL;
}

static Problem *no_tool(Problem *problem) {
    return problem_with_hint(problem, g_strdup("IRMILL_LLVM names the LLVM to run, as in IRMILL_LLVM=22"));
}

Problem *default_llvm_find_tool(Tool tool, char **path) {
    const char *name = tool_name(tool);
    g_autofree char *note = note_path(), *version = heard ? g_strdup(heard) : read_note(note);
    if (!version || !*version)
        return no_tool(problem_new(0, "no_local_tool",
                                   "cannot fall back to a local %s: the server's LLVM version is not known",
                                   name));
    g_autofree char *numbered = g_strdup_printf("%s-%.*s", name, (int)strcspn(version, "."), version);
    if ((*path = find_by_name(numbered, version)) || (*path = find_by_name(name, version)))
        return NULL;
    return no_tool(problem_new(
        0, "no_local_tool", "there is no other %s on PATH to fall back to with the server's LLVM version, %s",
        name, version));
}
