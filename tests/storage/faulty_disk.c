/* A disk that fails on request, for LD_PRELOAD. It touches only files whose name holds "irmill.db".
 *
 * FAULTY_DISK names a file that holds a Controls, which the test changes while the daemon runs. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    _Atomic int64_t calls, syncs;                       /* so far; a sync is a call too */
    _Atomic int64_t first_failing, last_failing, error; /* calls count from 1 */
    _Atomic int64_t keeps_synced; /* each sync copies FILE to FILE.synced: what a power cut would leave */
} Controls;

static Controls *controls;

__attribute__((constructor)) static void map_controls(void) {
    const char *path = getenv("FAULTY_DISK");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    controls = mmap(NULL, sizeof *controls, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    unsetenv("LD_PRELOAD");
}

static bool is_watched(int fd, char path[static PATH_MAX]) {
    char link[32];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = controls ? readlink(link, path, PATH_MAX - 1) : -1;
    path[length < 0 ? 0 : length] = '\0';
    return strstr(path, "irmill.db");
}

static bool fails(int fd) {
    if (!is_watched(fd, (char[PATH_MAX]){0}))
        return false;
    int64_t call = ++controls->calls;
    errno = (int)controls->error;
    return call >= controls->first_failing && call <= controls->last_failing;
}

/* From the same descriptor, because closing another would drop SQLite's locks. */
static void keep_synced(int fd, const char *path) {
    char name[PATH_MAX + sizeof ".synced"];
    (void)snprintf(name, sizeof name, "%s.synced", path);
    int copy = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    for (off_t offset = 0; sendfile(copy, fd, &offset, INT_MAX) > 0;)
        continue;
    close(copy);
}

ssize_t write(int fd, const void *buf, size_t n) {
    return fails(fd) ? -1 : syscall(SYS_write, fd, buf, n);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset) {
    return fails(fd) ? -1 : syscall(SYS_pwrite64, fd, buf, n, offset);
}

int ftruncate64(int fd, off64_t length) {
    return fails(fd) ? -1 : (int)syscall(SYS_ftruncate, fd, length);
}

/* No test cuts the real power, so the real disk need not be waited for. */
int fsync(int fd) {
    char path[PATH_MAX];
    if (fails(fd))
        return -1;
    if (!is_watched(fd, path))
        return 0;
    controls->syncs++;
    if (controls->keeps_synced)
        keep_synced(fd, path);
    return 0;
}

int fdatasync(int fildes) {
    return fsync(fildes);
}
