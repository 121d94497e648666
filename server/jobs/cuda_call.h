/* One run of one of NVIDIA's tools, as a job. Its key holds the tool's digest, its arguments and its inputs,
 * so requests that come to the same PTX share it. */
#pragma once

#include "server/jobs/cuda_tools.h"
#include "server/jobs/worker.h"

/* Reference-counted and immutable. */
typedef struct CudaCall CudaCall;

/* `digests` has one for each tool: that from which the request's key was made, or else an empty one. */
CudaCall *cuda_call_ptxas(CudaTools *tools, const Digest *digests, Blob *ptx);

typedef struct {
    const char *gpu; /* such as sm_90a */
    Blob *code;
    bool is_ptx;
} CudaImage;

/* Takes up to MOST_TOOL_INPUTS images, whose names the caller has checked. */
CudaCall *cuda_call_fatbinary(CudaTools *tools, const Digest *digests, const CudaImage *images, size_t count);

/* These two take NULL. */
CudaCall *cuda_call_ref(CudaCall *call);
void cuda_call_unref(CudaCall *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CudaCall, cuda_call_unref)

Digest cuda_call_key(const CudaCall *call);

/* As worker_run, of whose order it takes only the limits and `cancel_fd`. */
Result *cuda_call_run(const CudaCall *call, const JobOrder *order, Problem **problem);

/* Whether it is the failure of such a job, which has the tool as its pass. */
bool cuda_call_is_blamed(const Crash *crash);
