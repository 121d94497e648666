#include "support/blob.h"

#include "support/io.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Below this, a memory file costs more than the copy that it saves. */
enum { LARGEST_HEAP_BLOB = 1 << 20 };

struct Blob {
    char *bytes;
    size_t size;
    int fd;      /* -1 when `bytes` is on the heap; else they are a mapping of it */
    Blob *whole; /* the one that owns the bytes, if this is a slice */
    gsize hashed;
    Digest digest;
};

struct BlobWriter {
    GString *heap;
    int fd;
    size_t size, limit;
    struct sha256_ctx hash;
};

static int create_memory_file(const void *bytes, size_t size) {
    int fd = memfd_create("irmill-blob", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd >= 0 && !io_write_all(fd, bytes, size))
        io_close(&fd);
    return fd;
}

static bool seal(int fd) {
    return fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0;
}

static void set_digest(Blob *blob, Digest digest) {
    blob->digest = digest;
    blob->hashed = true;
}

Blob *blob_take(void *bytes, size_t size, const Digest *digest) {
    Blob *blob = g_atomic_rc_box_new0(Blob);
    *blob = (Blob){.bytes = bytes, .size = size, .fd = -1};
    if (digest)
        set_digest(blob, *digest);
    return blob;
}

Blob *blob_copy(const void *bytes, size_t size) {
    return blob_take(g_memdup2(bytes, size), size, NULL);
}

Blob *blob_slice(Blob *whole, size_t start, size_t size, const Digest *digest) {
    Blob *slice = blob_take(size ? whole->bytes + start : NULL, size, digest);
    slice->whole = blob_ref(whole);
    return slice;
}

static bool map_sealed(int fd, size_t limit, void **bytes, size_t *size) {
    struct stat status;
    if (!seal(fd) || fstat(fd, &status) != 0)
        return false;
    *size = (size_t)status.st_size;
    if (*size > limit) {
        errno = EFBIG;
        return false;
    }
    *bytes = *size ? mmap(NULL, *size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    return *bytes != MAP_FAILED;
}

Blob *blob_take_memory_file(int fd, size_t limit) {
    void *bytes = NULL;
    size_t size = 0;
    Blob *blob = map_sealed(fd, limit, &bytes, &size) ? blob_take(bytes, size, NULL) : NULL;
    if (blob && size)
        blob->fd = fd;
    else
        close(fd);
    return blob;
}

Blob *blob_copy_any(const void *bytes, size_t size) {
    if (size <= LARGEST_HEAP_BLOB)
        return blob_copy(bytes, size);
    int fd = create_memory_file(bytes, size);
    return fd < 0 ? NULL : blob_take_memory_file(fd, size);
}

Blob *blob_ref(Blob *blob) {
    return g_atomic_rc_box_acquire(blob);
}

static void clear_blob(void *box) {
    Blob *blob = box;
    if (blob->whole)
        blob_unref(blob->whole);
    else if (blob->fd < 0)
        g_free(blob->bytes);
    else
        munmap(blob->bytes, blob->size);
    io_close(&blob->fd);
}

void blob_unref(Blob *blob) {
    if (blob)
        g_atomic_rc_box_release_full(blob, clear_blob);
}

const char *blob_bytes(const Blob *blob) {
    return blob->bytes ? blob->bytes : "";
}

size_t blob_size(const Blob *blob) {
    return blob->size;
}

const Digest *blob_digest(Blob *blob) {
    if (g_once_init_enter(&blob->hashed)) {
        blob->digest = digest_of(blob->bytes, blob->size);
        g_once_init_leave(&blob->hashed, true);
    }
    return &blob->digest;
}

bool blob_is_in_memory_file(const Blob *blob) {
    return blob->fd >= 0;
}

int blob_open(const Blob *blob) {
    if (blob->fd >= 0)
        return fcntl(blob->fd, F_DUPFD_CLOEXEC, 0);
    int fd = create_memory_file(blob->bytes, blob->size);
    if (fd >= 0 && !seal(fd))
        io_close(&fd);
    return fd;
}

BlobWriter *blob_writer_new(size_t limit) {
    BlobWriter *writer = g_new(BlobWriter, 1);
    *writer = (BlobWriter){.heap = g_string_new(NULL), .fd = -1, .limit = limit};
    sha256_init(&writer->hash);
    return writer;
}

size_t blob_writer_size(const BlobWriter *writer) {
    return writer->size;
}

void blob_writer_expect(BlobWriter *writer, size_t size) {
    g_string_truncate(g_string_set_size(writer->heap, MIN(size, LARGEST_HEAP_BLOB - 1)), 0);
}

bool blob_writer_append(BlobWriter *writer, const void *bytes, size_t size) {
    if (size > writer->limit - writer->size) {
        errno = EFBIG;
        return false;
    }
    if (writer->heap && writer->size + size > LARGEST_HEAP_BLOB) {
        writer->fd = create_memory_file(writer->heap->str, writer->heap->len);
        if (writer->fd < 0)
            return false;
        g_string_free(g_steal_pointer(&writer->heap), true);
    }
    if (writer->heap)
        g_string_append_len(writer->heap, bytes, (gssize)size);
    else if (!io_write_all(writer->fd, bytes, size))
        return false;
    sha256_update(&writer->hash, size, bytes);
    writer->size += size;
    return true;
}

Blob *blob_writer_finish(BlobWriter *writer) {
    Blob *blob = writer->heap
                     ? blob_take(g_string_free(g_steal_pointer(&writer->heap), false), writer->size, NULL)
                     : blob_take_memory_file(g_steal_fd(&writer->fd), writer->limit);
    if (blob)
        set_digest(blob, digest_finish(&writer->hash));
    blob_writer_free(writer);
    return blob;
}

void blob_writer_free(BlobWriter *writer) {
    if (!writer)
        return;
    if (writer->heap)
        g_string_free(writer->heap, true);
    io_close(&writer->fd);
    g_free(writer);
}

Blob *blob_read(int fd, size_t limit) {
    g_autoptr(BlobWriter) writer = blob_writer_new(limit);
    char bytes[64 * 1024];
    ssize_t count;
    while ((count = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof bytes))) > 0)
        if (!blob_writer_append(writer, bytes, (size_t)count))
            return NULL;
    return count < 0 ? NULL : blob_writer_finish(g_steal_pointer(&writer));
}

Blob *blob_read_file(const char *path, size_t limit) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    Blob *blob = fd < 0 ? NULL : blob_read(fd, limit);
    io_close(&fd);
    return blob;
}
