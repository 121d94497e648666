// Function::print numbers the whole module's metadata each time, which makes a trace quadratic. Here one slot
// tracker serves the whole job, which also keeps the numbers steady from step to step.
#include "server/worker/ext/internal.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/Hashing.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ModuleSlotTracker.h>

using namespace llvm;

namespace {

const MachineModuleInfo *machineModule;
std::unique_ptr<ModuleSlotTracker> slots;
std::string text;

const MachineFunction *machineFunctionOf(const Function &function) {
    return machineModule ? machineModule->getMachineFunction(function) : nullptr;
}

// The tracker skips a function that it believes it knows, so it is shown another one first.
void forgetLocalSlots(const Module &module) {
    static Function *const other = Function::Create(
        FunctionType::get(Type::getVoidTy(module.getContext()), false), GlobalValue::ExternalLinkage);
    slots->incorporateFunction(*other);
}

template <typename Print> void printOnce(const Module &module, Print print) {
    text.clear();
    raw_string_ostream stream(text);
    stream.SetBufferSize(1 << 14);
    forgetLocalSlots(module);
    print(stream);
    stream.flush();
}

// An unnamed global that is newer than the tracker has no number yet.
bool lacksNumbers(const Module &module) {
    return text.find("<badref>") != std::string::npos &&
           any_of(module.global_values(), [](const GlobalValue &global) { return !global.hasName(); });
}

template <typename Print> ExtBytes printWithSlots(const Module &module, Print print) {
    if (slots)
        printOnce(module, print);
    if (!slots || lacksNumbers(module)) {
        slots = std::make_unique<ModuleSlotTracker>(&module, /*ShouldInitializeAllMetadata=*/false);
        printOnce(module, print);
    }
    // Nor has a new set of function attributes, which the comment above the function lists anyway.
    for (size_t at = 0; (at = text.find(" #-1", at)) != std::string::npos;)
        text.erase(at, std::strlen(" #-1"));
    return {text.data(), text.size()};
}

void printMachineFunction(raw_ostream &stream, const MachineFunction &function) {
    slots->incorporateFunction(function.getFunction());
    stream << "# Machine code for function " << function.getName() << "\n";
    for (const MachineBasicBlock &block : function) {
        stream << '\n';
        block.print(stream, *slots, nullptr, /*IsStandalone=*/false);
    }
}

struct Hasher {
    uint64_t state = 1;

    void add(uint64_t value) {
        state = (state ^ value) * 0x9e3779b97f4a7c15;
        state ^= state >> 32;
    }
    void add(const void *pointer) {
        add(reinterpret_cast<uintptr_t>(pointer));
    }

    void addOperand(const MachineOperand &operand, const MachineRegisterInfo &registers) {
        if (!operand.isReg())
            return operand.isRegMask() ? add(operand.getRegMask()) : add(hash_value(operand));
        const Register reg = operand.getReg();
        add(uint64_t{reg.id()} << 32 | operand.getSubReg() << 8 | operand.isKill() << 3 |
            operand.isDead() << 2 | operand.isUndef() << 1 | operand.isDef());
        if (operand.isDef() && reg.isVirtual())
            add(registers.getRegClassOrRegBank(reg).getOpaqueValue());
    }

    void addMachineFunction(const MachineFunction &function) {
        for (const MachineBasicBlock &block : function) {
            add(hash_combine(block.getNumber(), block.getAlignment().value(), block.succ_size()));
            if (function.getRegInfo().tracksLiveness())
                for (const auto &liveIn : block.liveins())
                    add(hash_value(unsigned{liveIn.PhysReg}));
            for (const MachineInstr &instruction : block.instrs()) {
                add(uint64_t{instruction.getOpcode()} << 32 | instruction.getFlags());
                for (const MachineOperand &operand : instruction.operands())
                    addOperand(operand, function.getRegInfo());
            }
        }
    }

    void addFunction(const Function &function) {
        add(function.getAttributes().getRawPointer());
        for (const BasicBlock &block : function)
            for (const Instruction &instruction : block) {
                add(&instruction);
                add(instruction.getRawSubclassOptionalData() << 1 |
                    instruction.hasMetadataOtherThanDebugLoc());
                if (const auto *call = dyn_cast<CallBase>(&instruction))
                    add(call->getAttributes().getRawPointer());
                for (const Value *operand : instruction.operand_values())
                    add(operand);
            }
    }
};

} // namespace

void ext::traceMachineCode(const MachineModuleInfo &info) {
    machineModule = &info;
}

uint64_t ext_trace_fingerprint(LLVMValueRef reference) {
    static DenseSet<const Function *> selected;
    const Function &function = *unwrap<Function>(reference);
    Hasher hasher;
    if (const MachineFunction *machine = machineFunctionOf(function); machine && !machine->empty()) {
        selected.insert(&function);
        hasher.addMachineFunction(*machine);
    } else if (selected.contains(&function)) {
        return 0;
    } else {
        hasher.addFunction(function);
    }
    return hasher.state | 1;
}

ExtBytes ext_trace_print_function(LLVMValueRef reference) {
    const Function &function = *unwrap<Function>(reference);
    return printWithSlots(*function.getParent(), [&](raw_ostream &stream) {
        if (const MachineFunction *machine = machineFunctionOf(function); machine && !machine->empty())
            printMachineFunction(stream, *machine);
        else
            static_cast<const Value &>(function).print(stream, *slots);
        stream << '\n';
    });
}

ExtBytes ext_trace_print_globals(LLVMModuleRef reference) {
    const Module &module = *unwrap(reference);
    return printWithSlots(module, [&](raw_ostream &stream) {
        for (const Value &global : module.globals()) {
            global.print(stream, *slots);
            stream << '\n';
        }
        for (const Value &alias : module.aliases())
            alias.print(stream, *slots);
        for (const Function &function : module)
            if (function.isDeclaration())
                static_cast<const Value &>(function).print(stream, *slots);
    });
}
