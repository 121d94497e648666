// What the drivers of opt and llc share.
#pragma once

#include "server/worker/drivers/drivers.h"
#include "server/worker/ext/internal.hpp"
#include "server/worker/trace/tracing.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>

namespace ext {

// The library functions that opt and llc assume for this module.
llvm::TargetLibraryInfoImpl libraryInfo(const llvm::Module &module, const ExtToolFlags &flags);

} // namespace ext
