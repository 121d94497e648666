// The pass name `clang<LEVEL;FLAG...>`: the optimiser as clang sets it up, which `default<LEVEL>` cannot
// express.
#pragma once

namespace llvm {
class PassBuilder;
class TargetMachine;
} // namespace llvm

namespace ext {

// `machine` may be null. Parsing the name sets its optimisation level.
void acceptClangPipeline(llvm::PassBuilder &builder, llvm::TargetMachine *machine);

} // namespace ext
