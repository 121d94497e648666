/* The steps of a check that run the code generator, and then its output beside the IR that it got. */
#pragma once

#include "server/worker/check/comparison.h"
#include "server/worker/compile/compilation.h"

/* Runs the passes, and returns a copy of the module as the code generator will get it. */
LLVMModuleRef back_end_prepare(Compilation *c);

/* Ends the job, with why_not_run as its report, if the code cannot be run here. `code` gets the digest of the
 * output. */
Comparison back_end_compare(Compilation *c, LLVMModuleRef reference, const CompareOptions *options,
                            Digest *code);

/* The report on which of the code generator's passes makes the code wrong. */
json_t *back_end_bisect(Compilation *c, LLVMModuleRef reference, const CompareOptions *options);
