// Work of LLVM 22's that cannot reach the output, left out by linking the worker with --wrap. Each case rests
// on how that release uses a function, so another release needs it read again. A wrapper that is not at work
// makes a tail call, and so adds no frame to a crash's signature.
#include "server/worker/ext/internal.hpp"

#if LLVM_VERSION_MAJOR == 22

#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/RegisterClassInfo.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>
#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

#define WRAPPED(Result, name, parameters, symbol)                                                            \
    Result real##name parameters __asm__("__real_" symbol);                                                  \
    Result wrapped##name parameters __asm__("__wrap_" symbol)

using Place = std::pair<unsigned, unsigned>;
WRAPPED(Place, FindPlace, (const SourceMgr *, SMLoc, unsigned),
        "_ZNK4llvm9SourceMgr16getLineAndColumnENS_5SMLocEj");
WRAPPED(unsigned, CountRegisters, (const TargetRegisterInfo *, const MachineFunction &),
        "_ZNK4llvm18TargetRegisterInfo19getNumSupportedRegsERKNS_15MachineFunctionE");
WRAPPED(void, PrepareClasses, (RegisterClassInfo *, const MachineFunction &, bool),
        "_ZN4llvm17RegisterClassInfo20runOnMachineFunctionERKNS_15MachineFunctionEb");
WRAPPED(ArrayRef<MCPhysReg>, FindAliases, (const MCRegisterInfo *, MCRegister),
        "_ZNK4llvm14MCRegisterInfo18getCachedAliasesOfENS_10MCRegisterE");

namespace {

bool takingShortcuts, preparingClasses;

// AMDGPU has over 20,000 registers, counting tuples, and a function names a few dozen.
bool hasManyRegisters(const MachineFunction &function) {
    return takingShortcuts && function.getTarget().getTargetTriple().isAMDGCN();
}

} // namespace

void ext_take_shortcuts(void) {
    takingShortcuts = true;
}

// The IR parser looks up the place of both ends of every instruction, and drops them. For a message it names
// the buffer.
Place wrappedFindPlace(const SourceMgr *sources, SMLoc location, unsigned buffer) {
    if (takingShortcuts && ext::parsingModule && !buffer)
        return {1, 1};
    return realFindPlace(sources, location, buffer);
}

// LiveVariables clears and searches tables of this length for every block, and enters in them only the
// registers that the function names, and their parts. x86 gives a shorter length in the same way.
unsigned wrappedCountRegisters(const TargetRegisterInfo *registers, const MachineFunction &function) {
    if (!hasManyRegisters(function))
        return realCountRegisters(registers, function);
    MCPhysReg highest = 0;
    auto include = [&](MCRegister whole) {
        for (const MCPhysReg part : registers->subregs_inclusive(whole))
            highest = std::max(highest, part);
    };
    for (const MachineBasicBlock &block : function) {
        for (const auto &liveIn : block.liveins_dbg())
            include(liveIn.PhysReg);
        for (const MachineInstr &instruction : block.instrs())
            for (const MachineOperand &operand : instruction.operands())
                if (operand.isReg() && operand.getReg().isPhysical())
                    include(operand.getReg().asMCReg());
    }
    return highest + 1;
}

// For each pass that allocates registers, this asks of every alias of every callee-saved register whether to
// ignore it, which only ARM ever does. On AMDGPU that is 87,000 questions, so it is shown no aliases.
void wrappedPrepareClasses(RegisterClassInfo *classes, const MachineFunction &function, bool reversed) {
    if (!hasManyRegisters(function))
        return realPrepareClasses(classes, function, reversed);
    const SaveAndRestore preparing(preparingClasses, true);
    realPrepareClasses(classes, function, reversed);
}

// The list ends with the register itself.
ArrayRef<MCPhysReg> wrappedFindAliases(const MCRegisterInfo *registers, MCRegister reg) {
    if (preparingClasses)
        return realFindAliases(registers, reg).take_back();
    return realFindAliases(registers, reg);
}

#else

void ext_take_shortcuts(void) {}

#endif
