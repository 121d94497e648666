/* How the daemon, a worker and its job processes talk. They come from one build, so structs travel as they
 * are.
 *
 * 1. The daemon sends the worker a JobShape, as one byte, and four descriptors. The worker forks a process,
 *    which takes them as JOB_STDOUT to JOB_OUTPUT.
 * 2. That process sends its pid over the channel, confines itself, and waits.
 * 3. The daemon sends a JobStart with its attachments as descriptors.
 * 4. The job sends events, up to EVENT_DONE or EVENT_REFUSAL, or until it closes the channel after a failure.
 *    Everything it sends from here on is untrusted.
 *
 * The worker itself is told nothing but its command line and those bytes, so no job can reach it. */
#pragma once

#include "support/io.h"

#include <stdint.h>

enum { WORKER_CONTROL = 3 };
enum { JOB_STDOUT = 1, JOB_STDERR, JOB_CHANNEL, JOB_OUTPUT, JOB_DESCRIPTOR_COUNT = JOB_OUTPUT };

/* A runner is a second process, for the machine code that a check compiles. It is forked before the job is
 * confined, and its only descriptor is a socket to the job, which both know as RUNNER_SOCKET. */
typedef enum { JOB_ALONE, JOB_WITH_RUNNER } JobShape;
enum { RUNNER_SOCKET = 0 };

/* Raised with every change to this file, so that a daemon refuses a worker that it cannot understand. */
enum { JOB_PROTOCOL_VERSION = 7 };

/* Followed by a toolchain's name. The second is the same worker linked to libLLVM.so, which plugins need. The
 * third is linked to clang's library too. */
#define WORKER_PREFIX "irmill-worker-"
#define PLUGIN_WORKER_PREFIX "irmill-plugins-"
#define CLANG_WORKER_PREFIX "irmill-clang-"

/* A job loads a plugin from here, under its digest. The loader names it so when it lacks a symbol. */
#define PLUGIN_FOLDER "/plugin/"
#define MISSING_SYMBOL_MARK "undefined symbol: "
#define MISSING_SYMBOL_HINT "link what defines it into the plugin, or send that library in load"

#define WORKER_UNSANDBOXED_FLAG "--unsafe-no-sandbox"
#define WORKER_PRIME_FLAG "--prime" /* followed by TRIPLE/CPU[/FEATURE+FEATURE...] */

typedef enum { TASK_DESCRIBE, TASK_COMPILE } JobTask;

/* In the order in which they are linked. */
typedef enum {
    LIBRARY_LIBCLC_AMDGPU,
    LIBRARY_LIBCLC_NVPTX,
    LIBRARY_OPENCL,
    LIBRARY_OCML,
    LIBRARY_OCKL,
    LIBRARY_LIBDEVICE,
    LIBRARY_FILE_COUNT
} LibraryFile;

typedef struct {
    const char *library; /* its name in `link` */
    const char *pattern; /* of the file's name on the server */
    const char *name;    /* among a job's files */
} LibraryFileName;

/* The request is JSON. The job's files are a list of JobFiles. A large file has an attachment of its own, as
 * long as there are any left. */
enum {
    ATTACHMENT_REQUEST,
    ATTACHMENT_MODULE,
    ATTACHMENT_FILE_LIST,
    ATTACHMENT_LARGE_FILES,
    ATTACHMENT_COUNT = IO_MAX_DESCRIPTORS
};

typedef struct {
    uint64_t task, memory_limit, output_limit;
    int64_t attachment_sizes[ATTACHMENT_COUNT]; /* -1 for one that is not sent */
} JobStart;

/* The name follows, and then the bytes if `attachment` is the list itself. Each is followed by one NUL or
 * more, up to job_file_padded of its size. */
typedef struct {
    uint32_t name_size, attachment;
    uint64_t size;
} JobFile;

static inline size_t job_file_padded(size_t size) {
    return (size / sizeof(JobFile) + 1) * sizeof(JobFile);
}

typedef enum {
    EVENT_DIAGNOSTIC,  /* JSON */
    EVENT_REPORTS,     /* the next piece of one JSON object */
    EVENT_TRACE_TEXTS, /* the next piece of a trace */
    EVENT_TRACE_STEPS, /* whole TraceSteps with only their two names */
    EVENT_ARTIFACT, /* a uint64_t size and a name; the artifacts lie in JOB_OUTPUT in this order, before the
                       output */
    EVENT_PROGRESS, /* a JobProgress */
    EVENT_REFUSAL,  /* a Problem as JSON */
    EVENT_DONE,     /* the name of the status, ok or error; the output is in JOB_OUTPUT by now */

    /* A failure is told in text pieces, the most important first, because a damaged job may not get far. */
    EVENT_FAILURE_KIND,
    EVENT_FAILURE_SIGNAL,
    EVENT_FAILURE_MESSAGE,
    EVENT_FAILURE_PASS,
    EVENT_FAILURE_FUNCTION,
    EVENT_FAILURE_FRAME,
    EVENT_FAILURE_TARGET, /* JSON; not sent before the target is settled */
    EVENT_FAILURE_TOLD,   /* empty; all that a signature is made of has been sent */
} EventType;

typedef struct {
    uint32_t type, size;
} EventHeader;

enum { LARGEST_EVENT = 64 * 1024, LARGEST_REPORTS = 32 << 20, MOST_FRAMES = 256, MOST_DIAGNOSTICS = 20000 };

typedef enum {
    STAGE_PARSE,
    STAGE_VERIFY,
    STAGE_LINK,
    STAGE_PASSES,
    STAGE_CODEGEN,
    STAGE_OUTPUT,
    STAGE_RUN,
    STAGE_COUNT
} Stage;

typedef struct {
    uint64_t stage, was_primed;
    uint64_t microseconds[STAGE_COUNT]; /* 0 for a stage that did not run */
} JobProgress;

typedef enum {
    FAILURE_SIGNAL,
    FAILURE_STACK_OVERFLOW,
    FAILURE_FATAL_ERROR,
    FAILURE_INVALID_IR,
    FAILURE_EXIT,
    FAILURE_TIMEOUT,
    FAILURE_MEMORY,
    FAILURE_MISCOMPILE, /* of a whole check, so no job may tell of it */
    FAILURE_KIND_COUNT
} FailureKind;

extern const char *const stage_names[STAGE_COUNT];
extern const char *const failure_kind_names[FAILURE_KIND_COUNT];
extern const LibraryFileName library_files[LIBRARY_FILE_COUNT];
