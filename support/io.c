#include "support/io.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr aligned;
    char bytes[CMSG_SPACE(IO_MAX_DESCRIPTORS * sizeof(int))];
} ControlBuffer;

bool io_write_all(int fd, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

void io_close(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void io_close_all(Descriptors *descriptors) {
    while (descriptors->count)
        io_close(&descriptors->fds[--descriptors->count]);
}

bool io_send(int socket, const void *bytes, size_t size, const Descriptors *descriptors) {
    ControlBuffer control = {.bytes = {0}};
    struct iovec data = {(void *)bytes, size};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
    size_t length = descriptors->count * sizeof(int);
    if (length) {
        message.msg_control = control.bytes;
        message.msg_controllen = CMSG_SPACE(length);
        control.aligned =
            (struct cmsghdr){.cmsg_len = CMSG_LEN(length), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), descriptors->fds, length);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT)) == (ssize_t)size;
}

ssize_t io_receive(int socket, void *bytes, size_t size, Descriptors *descriptors) {
    ControlBuffer control;
    struct iovec data = {bytes, size};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.bytes, .msg_controllen = sizeof control};
    ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    const struct cmsghdr *header = count < 0 ? NULL : CMSG_FIRSTHDR(&message);
    descriptors->count = 0;
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        descriptors->count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(descriptors->fds, control.bytes + CMSG_LEN(0), descriptors->count * sizeof(int));
    }
    return count;
}
