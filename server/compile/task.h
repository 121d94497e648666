/* One compilation: all that it needs. */
#pragma once

#include "server/access/caller.h"
#include "server/compile/held_files.h"
#include "server/jobs/cuda_call.h"
#include "server/storage/entry.h"

/* Owns what it points to. */
typedef struct {
    EntryId id;
    Request *request; /* with its limits settled */
    Blob *module;
    Digest input; /* that the key was taken from, and by which the module may be among the files */
    FileSet libraries;
    Worker *worker; /* the one that the key was taken from */
    Owner owner;
    HeldFiles *held_files;         /* may be NULL */
    Digest tools[CUDA_TOOL_COUNT]; /* of the programs that its plan runs; empty for the others */
    CudaCall *call; /* if not NULL, the job runs this, and the module is only for the record of a failure */
} Task;

Task task_copy(const Task *task);
void task_clear(Task *task);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Task, task_clear)

/* The entry of a result under the task's id. Nobody may change the result from then on. */
Entry *task_entry(const Task *task, Result *result);
