#include "schema/job_protocol.h"

const char *const stage_names[STAGE_COUNT] = {"parse",   "verify", "link", "passes",
                                              "codegen", "output", "run"};

const char *const failure_kind_names[FAILURE_KIND_COUNT] = {
    "signal", "stack_overflow", "fatal_error", "invalid_ir", "exit", "timeout", "memory", "miscompile"};

const LibraryFileName library_files[LIBRARY_FILE_COUNT] = {
    [LIBRARY_LIBCLC_AMDGPU] = {"libclc", "amdgcn-{,amd}-amdhsa.bc", "<libclc>/amdgcn.bc"},
    [LIBRARY_LIBCLC_NVPTX] = {"libclc", "nvptx64--nvidiacl.bc", "<libclc>/nvptx64.bc"},
    [LIBRARY_OPENCL] = {"rocm", "opencl.bc", "<rocm>/opencl.bc"},
    [LIBRARY_OCML] = {"rocm", "ocml.bc", "<rocm>/ocml.bc"},
    [LIBRARY_OCKL] = {"rocm", "ockl.bc", "<rocm>/ockl.bc"},
    [LIBRARY_LIBDEVICE] = {"libdevice", "libdevice.10.bc", "<libdevice>/libdevice.bc"},
};
