/* What the jobs of a split compile tell each other. The cut's output is a JSON object with these members, and
 * its artifacts are the parts. The join gets that object as its module. */
#pragma once

#define SPLIT_OBSTACLE "obstacle" /* why the module must be compiled whole; then there is nothing else */
#define SPLIT_LOCALS "locals"     /* the symbols to make local again */
#define SPLIT_DISCARDABLE "discardable" /* those that need not be kept unless something uses them */
#define SPLIT_KERNELS "kernels"         /* in the module's order */
#define SPLIT_GPU "gpu"                 /* for AMDGPU: the fields of a request that the job settled */

#define SPLIT_MOST_PARTS 4096
