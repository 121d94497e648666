/* The GPUs that a request for a cubin or a fat binary names. */
#pragma once

#include "schema/request.h"
#include "server/jobs/confined_channel.h"
#include "server/jobs/cuda_tools.h"

enum { MOST_GPUS = MOST_TOOL_INPUTS };

typedef struct {
    char *name; /* as the list has it; NULL for a cubin, which has no list */
    char *cpu;  /* for LLVM; NULL leaves it to the module */
    Emit emit;  /* of its code: cubin, hsaco, or ptx for a name such as compute_90 */
} Gpu;

/* Owns its texts. The GPUs are all NVIDIA's or all AMD's. */
typedef struct {
    Gpu items[MOST_GPUS];
    size_t count;
    bool needs[CUDA_TOOL_COUNT];
} GpuList;

/* Fills a list that is all zero. NULL, or why the request is refused. */
Problem *gpu_list_read(const Request *request, GpuList *list) G_GNUC_WARN_UNUSED_RESULT;
void gpu_list_clear(GpuList *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GpuList, gpu_list_clear)
