#include "server/jobs/job_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    FORK_PATIENCE_MS = 30000,
    REPORT_PATIENCE_MS = 1000, /* for a job whose time is up to say where it was */
    LONGEST_SILENCE_MS = 1000,
    REPLY_HEAD_START_US = 1500,
    READ_BYTES = 64 * 1024,
    PIPE_READS_AFTER_END = 16, /* a pipe holds one read's worth, but a hostile job could keep writing */
};

enum { WATCH_STDOUT, WATCH_STDERR, WATCH_CHANNEL, WATCH_CANCEL, WATCH_COUNT };

struct JobProcess {
    int printed[PRINTED_COUNT]; /* the reading ends of its stdout and stderr */
    int channel, output, pidfd;
    bool began;
    clockid_t cpu_clock;
    int64_t cpu_us;
};

JobProcess *job_process_order(int control, JobShape shape) {
    int out[2] = {-1, -1}, err[2] = {-1, -1}, channel[2] = {-1, -1};
    int output = memfd_create("irmill-output", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool ordered = output >= 0 && pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0 &&
                   fcntl(out[0], F_SETFL, O_NONBLOCK) == 0 && fcntl(err[0], F_SETFL, O_NONBLOCK) == 0 &&
                   socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) == 0;
    Descriptors theirs = {{out[1], err[1], channel[1], output}, JOB_DESCRIPTOR_COUNT};
    ordered = ordered && io_send(control, &(char){(char)shape}, 1, &theirs);
    theirs.count--; /* the output is ours too */
    io_close_all(&theirs);

    g_autoptr(JobProcess) process = g_new(JobProcess, 1);
    *process = (JobProcess){{out[0], err[0]}, channel[0], output, .pidfd = -1};
    return ordered ? g_steal_pointer(&process) : NULL;
}

void job_process_free(JobProcess *process) {
    if (!process)
        return;
    /* Without a pidfd it has not begun, and exits when the channel closes. */
    if (process->pidfd >= 0)
        pidfd_send_signal(process->pidfd, SIGKILL, NULL, 0);
    for (size_t i = 0; i < PRINTED_COUNT; i++)
        io_close(&process->printed[i]);
    io_close(&process->channel);
    io_close(&process->output);
    io_close(&process->pidfd);
    g_free(process);
}

typedef struct {
    JobProcess *process;
    gint64 due;
} Retired;

static void free_when_due(void *data, G_GNUC_UNUSED void *unused) {
    g_autofree Retired *retired = data;
    gint64 early = retired->due - g_get_monotonic_time();
    if (early > 0)
        g_usleep((gulong)early);
    job_process_free(retired->process);
}

void job_process_retire(JobProcess *process) {
    static GThreadPool *undertaker;
    if (g_once_init_enter(&undertaker))
        g_once_init_leave(&undertaker, g_thread_pool_new(free_when_due, NULL, 1, false, NULL));
    Retired retired = {process, g_get_monotonic_time() + REPLY_HEAD_START_US};
    g_thread_pool_push(undertaker, g_memdup2(&retired, sizeof retired), NULL);
}

/* The pid is still the job's if its channel is open once the pidfd has been made. */
static bool await_introduction(JobProcess *process) {
    struct pollfd channel = {.fd = process->channel, .events = POLLIN};
    pid_t pid = 0;
    if (TEMP_FAILURE_RETRY(poll(&channel, 1, FORK_PATIENCE_MS)) == 1 &&
        read(process->channel, &pid, sizeof pid) == sizeof pid)
        process->pidfd = pidfd_open(pid, 0);
    if (TEMP_FAILURE_RETRY(poll(&channel, 1, 0)) != 0)
        io_close(&process->pidfd);
    return process->pidfd >= 0 && clock_getcpuclockid(pid, &process->cpu_clock) == 0;
}

/* The clock goes with the process, which is no child of ours, so it is read at every chance. */
static void read_cpu_clock(JobProcess *process) {
    struct timespec used;
    if (clock_gettime(process->cpu_clock, &used) == 0)
        process->cpu_us = used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
}

int64_t job_process_cpu_us(const JobProcess *process) {
    return process->cpu_us;
}

static bool send_assignment(JobProcess *process, const Assignment *assignment) {
    JobStart start = {.task = assignment->task,
                      .memory_limit = (uint64_t)assignment->memory_mb << 20,
                      .output_limit = assignment->output_limit};
    Descriptors files = {.count = 0};
    for (size_t i = 0; i < ATTACHMENT_COUNT; i++) {
        const Blob *attachment = assignment->attachments[i];
        start.attachment_sizes[i] = attachment ? (int64_t)blob_size(attachment) : -1;
        if (attachment)
            files.fds[files.count++] = blob_open(attachment); /* -1 makes the sending fail */
    }
    bool sent = io_send(process->channel, &start, sizeof start, &files);
    io_close_all(&files);
    return sent;
}

/* Returns what read returned. */
static ssize_t read_printed(JobProcess *process, Printed stream, JobReport *report) {
    char bytes[READ_BYTES];
    ssize_t count = read(process->printed[stream], bytes, sizeof bytes);
    if (count > 0)
        job_report_add_printed(report, stream, bytes, (size_t)count);
    return count;
}

/* False once there is no more to wait for. */
static bool read_events(JobProcess *process, JobReport *report) {
    char bytes[READ_BYTES];
    ssize_t count = TEMP_FAILURE_RETRY(read(process->channel, bytes, sizeof bytes));
    return count > 0 && job_report_add_events(report, bytes, (size_t)count);
}

static JobEnd supervise(JobProcess *process, const Assignment *assignment, JobReport *report) {
    struct pollfd watched[WATCH_COUNT] = {
        [WATCH_STDOUT] = {.fd = process->printed[PRINTED_STDOUT], .events = POLLIN},
        [WATCH_STDERR] = {.fd = process->printed[PRINTED_STDERR], .events = POLLIN},
        [WATCH_CHANNEL] = {.fd = process->channel, .events = POLLIN},
        [WATCH_CANCEL] = {.fd = assignment->cancel_fd, .events = POLLIN},
    };
    JobEnd end = JOB_ENDED;
    gint64 deadline = g_get_monotonic_time() + assignment->timeout_ms * G_TIME_SPAN_MILLISECOND;
    for (;;) {
        gint64 left = deadline - g_get_monotonic_time();
        if (left <= 0 && end == JOB_TIMED_OUT)
            return end;
        if (left <= 0) {
            end = JOB_TIMED_OUT;
            pidfd_send_signal(process->pidfd, SIGALRM, NULL, 0);
            deadline = g_get_monotonic_time() + REPORT_PATIENCE_MS * G_TIME_SPAN_MILLISECOND;
            continue;
        }
        int patience_ms = (int)MIN(left / G_TIME_SPAN_MILLISECOND + 1, LONGEST_SILENCE_MS);
        int ready = poll(watched, WATCH_COUNT, patience_ms);
        read_cpu_clock(process);
        if (ready <= 0) {
            /* A job that was stopped from outside must not be recorded as a compiler that hangs. */
            pidfd_send_signal(process->pidfd, SIGCONT, NULL, 0);
            continue;
        }
        if (watched[WATCH_CANCEL].revents)
            return JOB_CANCELLED;
        for (Printed stream = 0; stream < PRINTED_COUNT; stream++)
            if (watched[stream].revents && read_printed(process, stream, report) == 0)
                watched[stream].fd = -1;
        if (watched[WATCH_CHANNEL].revents && !read_events(process, report))
            return end;
    }
}

void job_process_begin(JobProcess *process, const Assignment *assignment) {
    process->began = await_introduction(process) && send_assignment(process, assignment);
}

JobEnd job_process_await(JobProcess *process, const Assignment *assignment, JobReport *report) {
    JobEnd end = process->began ? supervise(process, assignment, report) : JOB_NEVER_BEGAN;
    for (Printed stream = 0; stream < PRINTED_COUNT; stream++)
        for (int reads = 0; reads < PIPE_READS_AFTER_END && read_printed(process, stream, report) > 0;)
            reads++;
    return end;
}

Blob *job_process_take_output(JobProcess *process, size_t limit) {
    return blob_take_memory_file(g_steal_fd(&process->output), limit);
}
