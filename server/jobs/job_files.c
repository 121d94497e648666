#include "server/jobs/job_files.h"

#include <errno.h>
#include <sys/mman.h>

typedef struct {
    int fd;
    Blob **attachments;
    uint32_t next_attachment;
} List;

static bool write_padded(int fd, const void *bytes, size_t size) {
    static const JobFile zeros;
    return io_write_all(fd, bytes, size) && io_write_all(fd, &zeros, job_file_padded(size) - size);
}

static bool add_file(List *list, const NamedFile *file) {
    if (!file->bytes) {
        errno = ENOENT;
        return false;
    }
    JobFile header = {(uint32_t)strlen(file->name), ATTACHMENT_FILE_LIST, blob_size(file->bytes)};
    if (blob_is_in_memory_file(file->bytes) && list->next_attachment < ATTACHMENT_COUNT) {
        header.attachment = list->next_attachment++;
        list->attachments[header.attachment] = file->bytes;
    }
    return io_write_all(list->fd, &header, sizeof header) &&
           write_padded(list->fd, file->name, header.name_size) &&
           (header.attachment != ATTACHMENT_FILE_LIST ||
            write_padded(list->fd, blob_bytes(file->bytes), header.size));
}

bool job_files_attach(const FileSet *files, const FileSet *libraries, Blob *attachments[ATTACHMENT_COUNT]) {
    if (!files->count && !libraries->count)
        return true;
    List list = {memfd_create("irmill-files", MFD_CLOEXEC | MFD_ALLOW_SEALING), attachments,
                 ATTACHMENT_LARGE_FILES};
    bool written = list.fd >= 0;
    FOR_EACH_FILE (file, libraries)
        written = written && add_file(&list, file);
    FOR_EACH_FILE (file, files)
        written = written && (file_set_find(libraries, file->name) || add_file(&list, file));
    if (written)
        attachments[ATTACHMENT_FILE_LIST] = blob_take_memory_file(g_steal_fd(&list.fd), SIZE_MAX);
    io_close(&list.fd);
    return attachments[ATTACHMENT_FILE_LIST] != NULL;
}
