/* Answers a job's system calls on files from files.h. The sandbox turns each into a SIGSYS and never passes
 * it to the kernel, so none of this needs to be trusted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

/* The descriptors that it hands out are those with this value under this mask. */
#define FILE_DESCRIPTOR_BASE 0x100000U
#define FILE_DESCRIPTOR_MASK 0xfff00000U

enum { TAKES_A_PATH = -1 };

typedef union {
    long number;
    void *pointer;
} CallArgument;

typedef struct {
    int call;
    int descriptor_argument; /* the call is ours if this one is a descriptor of ours; or TAKES_A_PATH, always
                              */
    long (*answer)(const CallArgument *arguments);
} FileCall;

extern const FileCall file_calls[];
extern const size_t file_call_count;

/* Before the sandbox is entered. False, with errno, on failure. */
bool file_calls_watch(void);

/* These are called from within the signal handler. */
typedef struct {
    void (*on_read)(const char *name);    /* as a file that was sent is opened */
    void (*on_missing)(const char *name); /* for a name that the job tries to read, and does not have */
    void (*on_working_folder)(void);      /* when it asks for that, although it has none */
} FileWatcher;

void file_calls_tell(FileWatcher watcher);
