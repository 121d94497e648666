/* Where LLVM 14, 19 and 22 differ for C code. Nothing else outside server/worker/ext/ tests the version. */
#pragma once

#include <llvm-c/Core.h>
#include <llvm/Config/llvm-config.h>

/* Whether opt gives a module that has a triple and no data layout the layout of that target. */
#define OPT_INFERS_DATA_LAYOUT (LLVM_VERSION_MAJOR >= 19)
