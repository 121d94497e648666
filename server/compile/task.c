#include "server/compile/task.h"

Task task_copy(const Task *task) {
    Task copy = *task;
    copy.request = request_copy(task->request);
    copy.module = task->module ? blob_ref(task->module) : NULL;
    copy.libraries = file_set_copy(&task->libraries);
    copy.worker = worker_ref(task->worker);
    copy.held_files = held_files_ref(task->held_files);
    copy.call = cuda_call_ref(task->call);
    return copy;
}

void task_clear(Task *task) {
    g_clear_pointer(&task->request, request_free);
    g_clear_pointer(&task->module, blob_unref);
    g_clear_pointer(&task->held_files, held_files_unref);
    file_set_clear(&task->libraries);
    g_clear_pointer(&task->worker, worker_unref);
    g_clear_pointer(&task->call, cuda_call_unref);
}

Entry *task_entry(const Task *task, Result *result) {
    return entry_new(&task->id, worker_name(task->worker), worker_llvm_version(task->worker), result);
}
