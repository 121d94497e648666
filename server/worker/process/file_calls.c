#include "server/worker/process/file_calls.h"

#include "server/worker/process/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* None is used twice: LLVM blocks all signals to close one, so we never hear of that. */
enum { MOST_OPENINGS = 1 << 16, BLOCK_BYTES = 4096 };

typedef struct {
    File *file;  /* NULL for a device */
    int printed; /* the real descriptor behind a device, or 0 for /dev/null */
    int flags;
    size_t position;
} Opening;

static Opening *openings;
static size_t opening_count;
static FileWatcher watcher;

void file_calls_tell(FileWatcher given) {
    watcher = given;
}

static Opening *opening_of(CallArgument descriptor) {
    size_t index = (unsigned)descriptor.number - FILE_DESCRIPTOR_BASE;
    return index < opening_count ? &openings[index] : NULL;
}

static bool may_write(const Opening *opening) {
    return opening && (opening->flags & O_ACCMODE) != O_RDONLY;
}

/* Its real descriptor, or -1 if it is no device. */
static int device_named(const char *name) {
    static const char *const devices[] = {"/dev/null", "/dev/stdout", "/dev/stderr"};
    for (int i = 0; i < (int)G_N_ELEMENTS(devices); i++)
        if (strcmp(name, devices[i]) == 0)
            return i;
    return -1;
}

static long find_to_open(const char *name, Opening *opening) {
    opening->file = files_find(name);
    if (opening->file && (opening->flags & O_CREAT) && (opening->flags & O_EXCL))
        return -EEXIST;
    if (!opening->file && !(opening->flags & O_CREAT)) {
        if (watcher.on_missing && *name)
            watcher.on_missing(name);
        return -ENOENT;
    }
    if (opening->file && opening->file->is_folder)
        return -EISDIR;
    if ((!opening->file || may_write(opening)) && !(opening->file = files_open_to_write(name)))
        return -EINVAL;
    if (may_write(opening) && (opening->flags & O_TRUNC))
        files_resize(opening->file, 0);
    if (watcher.on_read && !opening->file->is_written)
        watcher.on_read(name);
    return 0;
}

static long answer_open(const CallArgument *a) {
    Opening opening = {.printed = device_named(a[0].pointer), .flags = (int)a[1].number};
    long fault = opening_count == MOST_OPENINGS ? -EMFILE
                 : opening.printed < 0          ? find_to_open(a[0].pointer, &opening)
                                                : 0;
    if (fault)
        return fault;
    if (!openings)
        openings = files_allocate(MOST_OPENINGS * sizeof *openings);
    openings[opening_count] = opening;
    return FILE_DESCRIPTOR_BASE + (long)opening_count++;
}

static long read_at(const Opening *opening, void *bytes, size_t size, size_t position) {
    if (!opening)
        return -EBADF;
    size = opening->file && position < opening->file->size ? MIN(size, opening->file->size - position) : 0;
    if (size)
        memcpy(bytes, opening->file->bytes + position, size);
    return (long)size;
}

static long write_at(const Opening *opening, const void *bytes, size_t size, size_t position) {
    if (!may_write(opening))
        return -EBADF;
    if (!opening->file)
        return opening->printed && write(opening->printed, bytes, size) < 0 ? -errno : (long)size;
    if (position > SSIZE_MAX || size > SSIZE_MAX)
        return -EINVAL;
    files_resize(opening->file, MAX(opening->file->size, position + size));
    memcpy(opening->file->bytes + position, bytes, size);
    return (long)size;
}

static long advance(Opening *opening, long count) {
    if (count > 0)
        opening->position += (size_t)count;
    return count;
}

static long answer_read(const CallArgument *a) {
    Opening *opening = opening_of(a[0]);
    return opening ? advance(opening, read_at(opening, a[1].pointer, a[2].number, opening->position))
                   : -EBADF;
}

static long answer_pread(const CallArgument *a) {
    return read_at(opening_of(a[0]), a[1].pointer, a[2].number, a[3].number);
}

static long answer_write(const CallArgument *a) {
    Opening *opening = opening_of(a[0]);
    if (!opening)
        return -EBADF;
    if (opening->file && (opening->flags & O_APPEND))
        opening->position = opening->file->size;
    return advance(opening, write_at(opening, a[1].pointer, a[2].number, opening->position));
}

static long answer_pwrite(const CallArgument *a) {
    return write_at(opening_of(a[0]), a[1].pointer, a[2].number, a[3].number);
}

static long answer_writev(const CallArgument *a) {
    const struct iovec *parts = a[1].pointer;
    long total = 0;
    for (int i = 0; i < (int)a[2].number; i++) {
        long count =
            answer_write((CallArgument[]){a[0], {.pointer = parts[i].iov_base}, {(long)parts[i].iov_len}});
        if (count < 0)
            return count;
        total += count;
    }
    return total;
}

static long answer_lseek(const CallArgument *a) {
    Opening *opening = opening_of(a[0]);
    if (!opening || !opening->file)
        return opening ? -ESPIPE : -EBADF;
    int whence = (int)a[2].number;
    size_t start = whence == SEEK_END ? opening->file->size : whence == SEEK_CUR ? opening->position : 0;
    size_t position = start + (size_t)a[1].number;
    return position > SSIZE_MAX ? -EINVAL : (long)(opening->position = position);
}

static long answer_ftruncate(const CallArgument *a) {
    const Opening *opening = opening_of(a[0]);
    if (!may_write(opening) || !opening->file || a[1].number < 0)
        return -EINVAL;
    files_resize(opening->file, a[1].number);
    return 0;
}

/* A copy. LLVM writes through a buffer where it cannot have a shared mapping. */
static long answer_mmap(const CallArgument *a) {
    const Opening *opening = opening_of(a[4]);
    int flags = (int)a[3].number;
    if (!opening || (flags & MAP_SHARED))
        return opening ? -ENODEV : -EBADF;
    size_t size = ((size_t)a[1].number + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
    void *bytes = mmap(a[0].pointer, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return -errno;
    read_at(opening, bytes, size, a[5].number);
    return mprotect(bytes, size, (int)a[2].number) == 0 ? (long)bytes : -errno;
}

/* Times are all zero, so that they cannot reach a result. */
static long describe(const File *file, struct stat *status) {
    *status = (struct stat){.st_mode = S_IFCHR | 0666, .st_nlink = 1, .st_blksize = BLOCK_BYTES};
    if (file) {
        status->st_mode = file->is_folder ? S_IFDIR | 0755 : S_IFREG | 0644;
        status->st_ino = file->number;
        status->st_size = (off_t)file->size;
    }
    return 0;
}

static long answer_access(const CallArgument *a) {
    /* Without this folder, LLVM would ask for the working folder whenever it opens a file. */
    if (strcmp(a[0].pointer, "/proc/self/fd") == 0)
        return 0;
    return files_find(a[0].pointer) || device_named(a[0].pointer) >= 0 ? 0 : -ENOENT;
}

static long answer_stat(const CallArgument *a) {
    return answer_access(a) ? -ENOENT : describe(files_find(a[0].pointer), a[1].pointer);
}

static long answer_fstat(const CallArgument *a) {
    return opening_of(a[0]) ? describe(opening_of(a[0])->file, a[1].pointer) : -EPERM;
}

static long answer_fstatat(const CallArgument *a) {
    return *(const char *)a[1].pointer ? answer_stat(a + 1) : answer_fstat((CallArgument[]){a[0], a[2]});
}

static long answer_openat(const CallArgument *a) {
    return answer_open(a + 1);
}

static long answer_faccessat(const CallArgument *a) {
    return answer_access(a + 1);
}

static long answer_readlink(const CallArgument *a) {
    return answer_access(a) ? -ENOENT : -EINVAL;
}

static long answer_getcwd(const CallArgument *a G_GNUC_UNUSED) {
    if (watcher.on_working_folder)
        watcher.on_working_folder();
    return -EPERM;
}

static long answer_mkdir(const CallArgument *a) {
    return files_make_folder(a[0].pointer);
}

static long answer_unlink(const CallArgument *a) {
    return files_remove(a[0].pointer);
}

static long answer_rename(const CallArgument *a) {
    return files_rename(a[0].pointer, a[1].pointer);
}

/* Locks, modes and flushing mean nothing for files that only this process has. */
static long answer_done(const CallArgument *a) {
    return opening_of(a[0]) ? 0 : -EBADF;
}

const FileCall file_calls[] = {
    {SYS_open, TAKES_A_PATH, answer_open},
    {SYS_openat, TAKES_A_PATH, answer_openat},
    {SYS_stat, TAKES_A_PATH, answer_stat},
    {SYS_lstat, TAKES_A_PATH, answer_stat},
    {SYS_newfstatat, TAKES_A_PATH, answer_fstatat},
    {SYS_access, TAKES_A_PATH, answer_access},
    {SYS_faccessat, TAKES_A_PATH, answer_faccessat},
    {SYS_faccessat2, TAKES_A_PATH, answer_faccessat},
    {SYS_readlink, TAKES_A_PATH, answer_readlink},
    {SYS_getcwd, TAKES_A_PATH, answer_getcwd},
    {SYS_mkdir, TAKES_A_PATH, answer_mkdir},
    {SYS_unlink, TAKES_A_PATH, answer_unlink},
    {SYS_rename, TAKES_A_PATH, answer_rename},
    {SYS_read, 0, answer_read},
    {SYS_pread64, 0, answer_pread},
    {SYS_write, 0, answer_write},
    {SYS_pwrite64, 0, answer_pwrite},
    {SYS_writev, 0, answer_writev},
    {SYS_lseek, 0, answer_lseek},
    {SYS_fstat, 0, answer_fstat},
    {SYS_ftruncate, 0, answer_ftruncate},
    {SYS_fcntl, 0, answer_done},
    {SYS_flock, 0, answer_done},
    {SYS_fchmod, 0, answer_done},
    {SYS_fsync, 0, answer_done},
    {SYS_mmap, 4, answer_mmap},
};

const size_t file_call_count = G_N_ELEMENTS(file_calls);

static void on_trapped_call(G_GNUC_UNUSED int number, siginfo_t *info, void *context) {
    if (info->si_code <= 0)
        _exit(1); /* somebody killed the job */
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const CallArgument arguments[] = {{registers[REG_RDI]}, {registers[REG_RSI]}, {registers[REG_RDX]},
                                      {registers[REG_R10]}, {registers[REG_R8]},  {registers[REG_R9]}};
    int kept_errno = errno;
    registers[REG_RAX] = -ENOSYS;
    for (size_t i = 0; i < file_call_count; i++)
        if (file_calls[i].call == info->si_syscall)
            registers[REG_RAX] = file_calls[i].answer(arguments);
    errno = kept_errno;
}

bool file_calls_watch(void) {
    const struct sigaction action = {.sa_sigaction = on_trapped_call,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    return sigaction(SIGSYS, &action, NULL) == 0;
}
