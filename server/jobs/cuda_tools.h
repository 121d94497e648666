/* NVIDIA's programs on this machine, which need not have them. Any thread may call these functions. */
#pragma once

#include "schema/problem.h"
#include "server/common/settings.h"

typedef enum { CUDA_PTXAS, CUDA_FATBINARY, CUDA_TOOL_COUNT } CudaTool;

extern const char *const cuda_tool_names[CUDA_TOOL_COUNT];

typedef struct CudaTools CudaTools;

/* Looks where the settings say, and else where CUDA puts them. NULL, with `error`, if a setting is wrong. */
CudaTools *cuda_tools_find(const Settings *settings, GError **error);
void cuda_tools_free(CudaTools *tools);

/* NULL if the server has none. */
const char *cuda_tools_path(const CudaTools *tools, CudaTool tool);

/* The path of the program that confines them. */
const char *cuda_tools_sandbox(const CudaTools *tools);

/* Gives the digest of the program as it is now, or the refusal. The first call reads all of it, and so does
 * the first after a change; unless it `may_wait`, such a call leaves the digest empty. */
Problem *cuda_tools_digest(CudaTools *tools, CudaTool tool, bool may_wait,
                           Digest *digest) G_GNUC_WARN_UNUSED_RESULT;
