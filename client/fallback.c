#include "client/fallback.h"

#include "client/files.h"
#include "client/terminal.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* The programs that this chain of processes has fallen back to, each as [device:inode]. */
#define TRIED_VARIABLE "IRMILL_FALLBACK_TRIED"

bool fallback_is_allowed(void) {
    return g_strcmp0(g_getenv("IRMILL_FALLBACK"), "0") != 0;
}

/* ccache stores what a compile prints, and would repeat it on every hit. It names a way around that. */
static FILE *notice_stream(void) {
    static FILE *stream;
    const char *named = g_getenv("UNCACHED_ERR_FD");
    guint64 descriptor = 0;
    if (!stream && named &&
        g_ascii_string_to_unsigned(named, 10, STDERR_FILENO + 1, G_MAXINT, &descriptor, NULL))
        stream = fdopen((int)descriptor, "w");
    return stream ? stream : stderr;
}

void fallback_tell(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    terminal_print(notice_stream(), "%s", text);
    fflush(notice_stream());
}

void fallback_explain(const char *format, ...) {
    if (g_strcmp0(g_getenv("IRMILL_VERBOSE"), "1") != 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fallback_tell("irmill: %s\n", reason);
}

/* NULL for what is no program. */
static char *identity_of(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || access(path, X_OK) != 0)
        return NULL;
    return g_strdup_printf("[%ju:%ju]", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
}

static bool is_real_tool(const char *path) {
    g_autofree char *identity = identity_of(path);
    const char *tried = g_getenv(TRIED_VARIABLE);
    return identity && !(tried && strstr(tried, identity)) && !files_are_same(path, "/proc/self/exe");
}

char *fallback_find(const char *name) {
    if (strchr(name, '/'))
        return is_real_tool(name) ? g_strdup(name) : NULL;
    const char *search = g_getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(search ? search : "/bin:/usr/bin", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(**folder ? *folder : ".", name, NULL);
        if (is_real_tool(path))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static bool restore_input(const Blob *input) {
    int fd = blob_open(input);
    return fd >= 0 && lseek(fd, 0, SEEK_SET) == 0 && dup2(fd, STDIN_FILENO) >= 0;
}

void fallback_pass_over(const char *path) {
    g_autofree char *identity = identity_of(path);
    g_autofree char *tried = g_strconcat(identity ? identity : "", g_getenv(TRIED_VARIABLE), NULL);
    g_setenv(TRIED_VARIABLE, tried, true);
}

Problem *fallback_exec(const char *path, char *const *arguments, const Blob *input) {
    fallback_pass_over(path);
    fflush(NULL);
    signal(SIGXFSZ, SIG_DFL); /* main ignores it, and that would be inherited */
    if (!input || restore_input(input))
        execv(path, arguments);
    return problem_new(0, "no_local_tool", "cannot run '%s': %s", path, g_strerror(errno));
}
