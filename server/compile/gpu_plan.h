/* A cubin or a fat binary as a plan.
 *
 * 1. For each GPU, the job that a request for its ptx or hsaco would have, with the same key.
 * 2. For each of NVIDIA's, ptxas.
 * 3. For a fat binary, fatbinary; or HIP's offload bundle, which is too simple to need a job. */
#pragma once

#include "server/compile/plan.h"

PlanStep plan_gpus;
