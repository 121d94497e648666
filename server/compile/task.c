#include "server/compile/task.h"

/* A job's output arrives as a memory file. The cache holds thousands, and cannot spare each a descriptor. */
enum { LARGEST_COPIED_OUTPUT = 1 << 20 };

Task task_copy(const Task *task) {
    return (Task){task->id,
                  request_copy(task->request),
                  blob_ref(task->module),
                  file_set_copy(&task->libraries),
                  worker_ref(task->worker),
                  task->owner};
}

void task_clear(Task *task) {
    g_clear_pointer(&task->request, request_free);
    g_clear_pointer(&task->module, blob_unref);
    file_set_clear(&task->libraries);
    g_clear_pointer(&task->worker, worker_unref);
}

static Problem *settle_limit(const char *field, int64_t *value, int64_t fallback, int64_t most) {
    if (!*value)
        *value = fallback;
    if (*value <= most)
        return NULL;
    return problem_in_field("invalid_value", field,
                            "%s is %" G_GINT64_FORMAT ", but this server allows at most %" G_GINT64_FORMAT,
                            field, *value, most);
}

Problem *task_settle_limits(Request *request, const Settings *settings) {
    Problem *problem = settle_limit("timeout_ms", &request->timeout_ms, settings->default_timeout_ms,
                                    settings->max_timeout_ms);
    return problem ? problem
                   : settle_limit("memory_mb", &request->memory_mb, settings->default_memory_mb,
                                  settings->max_memory_mb);
}

static void add_queue_time(Result *result, int64_t queued_us) {
    json_t *timings = json_pack("{sf}", "queue", (double)queued_us / 1000);
    json_object_update_missing(timings, json_object_get(result->details, "timings_ms"));
    json_object_set_new(result->details, "timings_ms", timings);
}

static void name_crash(Result *result, const char *node) {
    g_autofree char *random = g_uuid_string_random();
    json_object_set_new(json_object_get(result->details, "crash"), "id", json_sprintf("%s.%s", node, random));
}

static void move_output_to_heap(Result *result) {
    g_autoptr(Blob) output = result->output;
    result->output = output ? blob_copy(blob_bytes(output), blob_size(output)) : blob_copy("", 0);
}

Entry *task_run(const Task *task, const Settings *settings, int64_t queued_us, int cancel_fd,
                Problem **problem) {
    JobOrder order = {.request = task->request,
                      .module = task->module,
                      .libraries = &task->libraries,
                      .output_limit = (size_t)settings->max_output_size,
                      .cancel_fd = cancel_fd};
    g_autoptr(Result) result = worker_run(task->worker, &order, problem);
    if (!result)
        return NULL;
    add_queue_time(result, queued_us);
    if (status_is_failure(result->status))
        name_crash(result, settings->node);
    if (result->status == STATUS_OK &&
        (!result->output || blob_size(result->output) <= LARGEST_COPIED_OUTPUT))
        move_output_to_heap(result);
    return entry_new(&task->id, worker_name(task->worker), worker_llvm_version(task->worker), result);
}
