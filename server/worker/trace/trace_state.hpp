// What a trace's printing and its fingerprints both depend on.
#pragma once

#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineModuleInfo.h>

namespace ext {

inline const llvm::MachineModuleInfo *tracedMachineCode;

// How often the module has been numbered, each of which may change any text.
inline unsigned numberings;

// Null before instruction selection, and again once the code has been emitted.
inline const llvm::MachineFunction *machineCodeOf(const llvm::GlobalValue &global) {
    const auto *function = llvm::dyn_cast<llvm::Function>(&global);
    const llvm::MachineFunction *machine =
        function && tracedMachineCode ? tracedMachineCode->getMachineFunction(*function) : nullptr;
    return machine && !machine->empty() ? machine : nullptr;
}

} // namespace ext
