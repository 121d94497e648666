/* Where an instruction stands in the text that its module was parsed from. LLVM's parser does not keep that.
 */
#pragma once

#include "server/worker/ext/ext.h"

/* From 1. It is 0 unless the text defines the instruction's function with just the same opcodes, in the same
 * order; so also for bitcode, and where the parser has upgraded old IR. */
unsigned source_line_of(LLVMValueRef instruction, ExtBytes source);
