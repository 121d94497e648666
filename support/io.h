/* Descriptors: whole writes, and passing them over unix sockets. All of it is async-signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum { IO_MAX_DESCRIPTORS = 32 };

typedef struct {
    int fds[IO_MAX_DESCRIPTORS];
    size_t count;
} Descriptors;

bool io_write_all(int fd, const void *bytes, size_t size);

/* Closes *fd unless it is -1, and leaves -1 there. */
void io_close(int *fd);
void io_close_all(Descriptors *descriptors);

/* One sendmsg, which neither blocks nor raises SIGPIPE. False unless all of it went. */
bool io_send(int socket, const void *bytes, size_t size, const Descriptors *descriptors);

/* One recvmsg. The caller owns the descriptors, which are close-on-exec. */
ssize_t io_receive(int socket, void *bytes, size_t size, Descriptors *descriptors);
