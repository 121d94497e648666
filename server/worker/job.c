#include "server/worker/job.h"

#include "server/worker/clang/clang.h"
#include "server/worker/compile/compile.h"
#include "server/worker/compile/primed.h"
#include "server/worker/describe.h"
#include "server/worker/native/runner.h"
#include "server/worker/process/files.h"
#include "server/worker/process/heap.h"
#include "server/worker/process/pages.h"
#include "server/worker/process/sandbox.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static JobStart start;

/* A pidfd would be a descriptor in flight while the job waits, and Linux limits those for the whole user. */
static void introduce_self(void) {
    pid_t self = getpid();
    if (!io_write_all(JOB_CHANNEL, &self, sizeof self))
        _exit(1);
    prctl(PR_SET_NAME, "irmill-job");
}

static bool stays_idle_for(int milliseconds) {
    return poll(&(struct pollfd){.fd = JOB_CHANNEL, .events = POLLIN}, 1, milliseconds) == 0;
}

/* On a busy server a job comes soon, and would gain nothing from pages that it may not need. Only the jobs of
 * a primed process hold memory while they wait, since only they are known to be wanted. */
static void use_spare_time(void) {
    enum { BUSY_MS = 15 };
    if (!primed_has_any() || !stays_idle_for(BUSY_MS))
        return;
    pages_take_variables();
}

/* LLVM's lexer needs a NUL after the text, so the file is mapped over zero pages that are one byte longer. */
static ExtBytes map_attachment(int fd, size_t size) {
    void *bytes = mmap(NULL, size + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes != MAP_FAILED && size)
        bytes = mmap(bytes, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0);
    if (bytes == MAP_FAILED)
        failure_report(FAILURE_MEMORY, NULL);
    return (ExtBytes){bytes, size};
}

static const Request *read_request(ExtBytes text) {
    g_autoptr(json_t) json = json_loadb(text.bytes, text.size, 0, NULL);
    Request *request = request_new();
    const Problem *problem = request_set_from_json(request, json);
    if (problem)
        events_refuse(problem);
    return request;
}

static noreturn void refuse_many_artifacts(void) {
    events_refuse(
        problem_new(400, "output_too_large",
                    "the job writes more than %d artifacts, or has more than %d files and folders in all",
                    MOST_FILES, MOST_NAMES));
}

static noreturn void refuse_large_artifacts(void) {
    events_refuse(problem_new(400, "output_too_large",
                              "the artifacts have more than the %" G_GUINT64_FORMAT
                              " bytes that this server allows",
                              start.output_limit));
}

static noreturn void run_out_of_memory(void) {
    failure_report(FAILURE_MEMORY, NULL);
}

static void take_files(const ExtBytes attachments[ATTACHMENT_COUNT]) {
    files_limit(
        &(FileLimits){start.output_limit, refuse_many_artifacts, refuse_large_artifacts, run_out_of_memory});
    ExtBytes list = attachments[ATTACHMENT_FILE_LIST];
    for (size_t at = 0; at < list.size;) {
        const JobFile *file = (const JobFile *)(list.bytes + at);
        const char *name = (const char *)(file + 1);
        at += sizeof *file + job_file_padded(file->name_size);
        bool is_listed = file->attachment == ATTACHMENT_FILE_LIST;
        ExtBytes content =
            is_listed ? (ExtBytes){list.bytes + at, file->size} : attachments[file->attachment];
        at += is_listed ? job_file_padded(file->size) : 0;
        files_add(name, content);
    }
}

static ExtBytes run_task(Descriptors *descriptors) {
    ExtBytes attachments[ATTACHMENT_COUNT] = {0};
    for (size_t i = 0, taken = 0; i < ATTACHMENT_COUNT && taken < descriptors->count; i++)
        if (start.attachment_sizes[i] >= 0)
            attachments[i] = map_attachment(descriptors->fds[taken++], (size_t)start.attachment_sizes[i]);
    io_close_all(descriptors);
    take_files(attachments);
    if (start.task == TASK_DESCRIBE)
        return describe_worker();
    const Request *request = read_request(attachments[ATTACHMENT_REQUEST]);
    if (request->heap == HEAP_SCRIBBLED)
        heap_scribble();
    if (request->cc1)
        return clang_compile(request, attachments[ATTACHMENT_MODULE]);
    return compile(request, attachments[ATTACHMENT_MODULE], start.output_limit);
}

void job_main(pid_t worker, JobShape shape, const Descriptors *descriptors) {
    sandbox_detach(worker, descriptors);
    if (shape == JOB_WITH_RUNNER)
        runner_start();
    introduce_self();
    failure_watch();
    sandbox_enter();
    use_spare_time();

    Descriptors attachments;
    if (io_receive(JOB_CHANNEL, &start, sizeof start, &attachments) != sizeof start)
        _exit(0);
    events_enter_stage(STAGE_PARSE);
    sandbox_limit(start.memory_limit, start.output_limit);
    if (shape == JOB_WITH_RUNNER)
        runner_limit(start.memory_limit);
    events_end_with_output(run_task(&attachments), start.output_limit);
}
