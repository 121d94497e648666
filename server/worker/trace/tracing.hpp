// Where the drivers let a trace in. These change nothing without ext_trace_start.
#pragma once

#include "server/worker/trace/tracing.h"

#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/PassInstrumentation.h>

namespace ext {

void tracePasses(llvm::PassInstrumentationCallbacks &callbacks);
void announcePipeline();
llvm::legacy::PassManager &createCodegenManager();
void traceMachineCode(const llvm::MachineModuleInfo &info);

} // namespace ext
