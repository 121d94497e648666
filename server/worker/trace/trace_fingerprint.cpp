// Hashes all that trace_printing.cpp prints, many times faster than printing it. A needless difference costs
// one printing, while a detail that is missing here hides a change. Types, attributes and metadata are
// printed by identity, so their addresses stand for them.
#include "passes/llvm_compat.h"
#include "server/worker/ext/internal.hpp"
#include "server/worker/trace/trace_state.hpp"
#include "server/worker/trace/tracing.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/Hashing.h>
#include <llvm/CodeGen/MachineBranchProbabilityInfo.h>
#include <llvm/CodeGen/MachineConstantPool.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineJumpTableInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace {

class Fingerprint {
  public:
    uint64_t value() const {
        return state | 1;
    }

    void addGlobal(const GlobalValue &global) {
        add(&global, global.getValueType(), global.getLinkage(), global.getVisibility(),
            global.getUnnamedAddr(), global.getDLLStorageClass(), global.getThreadLocalMode(),
            global.isDSOLocal(), global.getPartition(), global.getSection(), global.getComdat(),
            ownBitsOf(global));
#if GLOBALS_HAVE_SANITIZER_FLAGS
        if (global.hasSanitizerMetadata()) {
            const GlobalValue::SanitizerMetadata &flags = global.getSanitizerMetadata();
            add(flags.NoAddress, flags.NoHWAddress, flags.Memtag, flags.IsDynInit);
        }
#endif
        // An initializer may be huge, and is not looked into.
        for (const Value *operand : global.operand_values())
            add(operand, operand ? operand->getName() : "");
        if (const auto *variable = dyn_cast<GlobalVariable>(&global)) {
            add(variable->isConstant(), variable->isExternallyInitialized(), variable->getAlign(),
                DenseMapInfo<AttributeSet>::getHashValue(variable->getAttributes()));
            addAttachments(*variable);
        } else if (const auto *function = dyn_cast<Function>(&global)) {
            addFunction(*function);
        }
    }

    void addMachineFunction(const MachineFunction &function) {
        addFrame(function.getFrameInfo());
        if (const MachineJumpTableInfo *tables = function.getJumpTableInfo())
            for (const MachineJumpTableEntry &table : tables->getJumpTables())
                add(hash_combine_range(table.MBBs.begin(), table.MBBs.end()));
        for (const MachineConstantPoolEntry &entry : function.getConstantPool()->getConstants())
            add(entry.getAlign());
        for (const MachineBasicBlock &block : function) {
            addMachineBlockHeading(block);
            for (const MachineInstr &instruction : block.instrs())
                addMachineInstruction(instruction, function.getRegInfo());
        }
    }

  private:
    uint64_t state = ext::numberings + 1;

    template <typename Item> static uint64_t bitsOf(const Item &item) {
        if constexpr (std::is_pointer_v<Item>)
            return reinterpret_cast<uintptr_t>(item);
        else if constexpr (std::is_same_v<Item, StringRef>)
            return item.empty() ? 0 : static_cast<size_t>(hash_value(item));
        else if constexpr (std::is_convertible_v<Item, MaybeAlign>)
            return encode(item);
        else
            return static_cast<uint64_t>(item);
    }

    void mix(uint64_t bits) {
        state = (state ^ bits) * 0x9e3779b97f4a7c15;
        state ^= state >> 32;
    }

    template <typename... Items> void add(Items... items) {
        (mix(bitsOf(items)), ...);
    }

    // Each class keeps its predicate, alignment, ordering, calling convention and the like in these bits.
    static uint64_t ownBitsOf(const Value &value) {
        struct Access : Value {
            static constexpr auto getter() {
                return &Access::getSubclassDataFromValue;
            }
        };
        return uint64_t{(value.*Access::getter())()} << 32 | value.getRawSubclassOptionalData() << 16 |
               value.getValueID();
    }

    // ---- IR ----

    template <typename Owner> void addAttachments(const Owner &owner) {
        SmallVector<std::pair<unsigned, MDNode *>, 8> attachments;
        owner.getAllMetadata(attachments);
        for (const auto &[kind, node] : attachments)
            add(kind, node);
    }

    // A wrapper follows its value when that is replaced, and keeps its own address.
    void addMetadata(const Metadata *metadata) {
        add(metadata);
        if (const auto *wrapper = dyn_cast_or_null<ValueAsMetadata>(metadata))
            addOperand(wrapper->getValue());
        else if (const auto *list = dyn_cast_or_null<DIArgList>(metadata))
            for (const ValueAsMetadata *argument : list->getArgs())
                addMetadata(argument);
    }

    void addOperand(const Value *operand) {
        add(operand);
        if (!operand || isa<Instruction, Argument, BasicBlock, ConstantData>(operand))
            return;
        if (isa<GlobalValue>(operand)) {
            add(operand->getName());
        } else if (const auto *wrapper = dyn_cast<MetadataAsValue>(operand)) {
            addMetadata(wrapper->getMetadata());
        } else if (const auto *constant = dyn_cast<Constant>(operand)) {
            add(constant->getType(), ownBitsOf(*constant));
            for (const Value *part : constant->operand_values())
                addOperand(part);
        }
    }

    void addDebugRecords([[maybe_unused]] const Instruction &instruction) {
#if HAS_DEBUG_RECORDS
        for (const DbgRecord &record : instruction.getDbgRecordRange()) {
            add(record.getDebugLoc().getAsMDNode());
            const auto *variable = dyn_cast<DbgVariableRecord>(&record);
            if (!variable) {
                add(cast<DbgLabelRecord>(record).getRawLabel());
                continue;
            }
            add(variable->getType(), variable->getRawVariable(), variable->getRawExpression());
            addMetadata(variable->getRawLocation());
            if (variable->isDbgAssign()) {
                add(variable->getRawAssignID(), variable->getRawAddressExpression());
                addMetadata(variable->getRawAddress());
            }
        }
#endif
    }

    // What an instruction holds beside its operands and its own bits.
    void addMembers(const Instruction &instruction) {
        if (const auto *call = dyn_cast<CallBase>(&instruction)) {
            add(call->getAttributes().getRawPointer(), call->getFunctionType());
            for (const CallBase::BundleOpInfo &bundle : call->bundle_op_infos())
                add(bundle.Tag, bundle.Begin, bundle.End);
        } else if (const auto *phi = dyn_cast<PHINode>(&instruction)) {
            for (const BasicBlock *block : phi->blocks())
                add(block);
        } else if (const auto *address = dyn_cast<GetElementPtrInst>(&instruction)) {
            add(address->getSourceElementType());
        } else if (const auto *slot = dyn_cast<AllocaInst>(&instruction)) {
            add(slot->getAllocatedType());
        } else if (const auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
            add(hash_value(shuffle->getShuffleMask()));
        } else if (const auto *extract = dyn_cast<ExtractValueInst>(&instruction)) {
            add(hash_value(extract->getIndices()));
        } else if (const auto *insert = dyn_cast<InsertValueInst>(&instruction)) {
            add(hash_value(insert->getIndices()));
        } else if (const auto *choice = dyn_cast<SwitchInst>(&instruction)) {
            for (const auto &branch : choice->cases())
                add(branch.getCaseValue());
        } else if (instruction.isAtomic()) {
            addSyncScope<LoadInst, StoreInst, FenceInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction);
        }
    }

    template <typename... Kinds> void addSyncScope(const Instruction &instruction) {
        add((isa<Kinds>(instruction) ? cast<Kinds>(instruction).getSyncScopeID() : 0)...);
    }

    void addFunction(const Function &function) {
        add(function.getAttributes().getRawPointer(), function.getAlign(),
            function.hasGC() ? StringRef(function.getGC()) : "");
        addAttachments(function);
        if (function.isDeclaration())
            return;
        for (const Argument &argument : function.args())
            add(&argument, argument.getName());
        for (const BasicBlock &block : function) {
            add(&block, block.getName());
            for (const BasicBlock *predecessor : predecessors(&block))
                add(predecessor);
            for (const Instruction &instruction : block) {
                addDebugRecords(instruction);
                add(&instruction, instruction.getType(), instruction.getName(), ownBitsOf(instruction));
                for (const Value *operand : instruction.operand_values())
                    addOperand(operand);
                addMembers(instruction);
                addAttachments(instruction);
            }
        }
    }

    // ---- Machine code ----

    void addFrame(const MachineFrameInfo &frame) {
        for (int i = frame.getObjectIndexBegin(); i < frame.getObjectIndexEnd(); i++) {
            add(frame.getStackID(i), frame.getObjectSize(i));
            if (!frame.isDeadObjectIndex(i))
                add(frame.getObjectAlign(i), frame.getObjectOffset(i), frame.getObjectAllocation(i));
        }
    }

    void addMachineBlockHeading(const MachineBasicBlock &block) {
        static const auto *const odds = new MachineBranchProbabilityInfo;
        add(&block, block.getNumber(), block.getBasicBlock(), block.getAlignment(), block.hasAddressTaken(),
            block.isEHPad(), block.isEHFuncletEntry(), block.isInlineAsmBrIndirectTarget(),
            block.getSectionID().Type, block.getSectionID().Number, block.hasSuccessorProbabilities());
#if MACHINE_BLOCKS_HAVE_CALL_FRAME_SIZE
        add(block.getCallFrameSize());
#endif
        for (const MachineBasicBlock *predecessor : block.predecessors())
            add(predecessor);
        for (auto successor = block.succ_begin(); successor != block.succ_end(); ++successor)
            add(*successor, odds->getEdgeProbability(&block, successor).getNumerator());
        if (block.getParent()->getRegInfo().tracksLiveness())
            for (const auto &liveIn : block.liveins())
                add(unsigned{liveIn.PhysReg}, liveIn.LaneMask.getAsInteger());
    }

    void addMachineOperand(const MachineOperand &operand, const MachineRegisterInfo &registers) {
        if (!operand.isReg())
            return operand.isRegMask() ? add(operand.getRegMask()) : add(hash_value(operand));
        const Register reg = operand.getReg();
        uint64_t bits = uint64_t{reg.id()} << 16 | operand.getSubReg();
        for (const bool flag :
             {operand.isDef(), operand.isImplicit(), operand.isKill(), operand.isDead(), operand.isUndef(),
              operand.isInternalRead(), operand.isEarlyClobber(), operand.isTied(), operand.isDebug(),
              reg.isPhysical() && operand.isRenamable()})
            bits = bits << 1 | flag;
        add(bits);
        if (reg.isVirtual())
            add(registers.getRegClassOrRegBank(reg).getOpaqueValue(),
                DenseMapInfo<LLT>::getHashValue(registers.getType(reg)));
    }

    void addMachineInstruction(const MachineInstr &instruction, const MachineRegisterInfo &registers) {
        add(uint64_t{instruction.getOpcode()} << 32 | instruction.getFlags(),
            instruction.getDebugLoc().getAsMDNode(), instruction.peekDebugInstrNum(),
            instruction.getPreInstrSymbol(), instruction.getPostInstrSymbol(),
            instruction.getHeapAllocMarker());
#if MACHINE_CODE_HAS_SANITIZER_MARKS
        add(instruction.getPCSections(), instruction.getCFIType());
#endif
#if MACHINE_CODE_HAS_MEMORY_MODEL_MARKS
        add(instruction.getMMRAMetadata());
#endif
        for (const MachineOperand &operand : instruction.operands())
            addMachineOperand(operand, registers);
        for (const MachineMemOperand *access : instruction.memoperands())
            add(access, access->getOpaqueValue(), access->getOffset(), access->getFlags(),
                access->getBaseAlign(), access->getRanges(),
                DenseMapInfo<LLT>::getHashValue(access->getMemoryType()));
    }
};

} // namespace

uint64_t ext_trace_fingerprint(LLVMValueRef reference) {
    static DenseSet<const GlobalValue *> selected;
    const GlobalValue &global = *unwrap<GlobalValue>(reference);
    Fingerprint fingerprint;
    if (const MachineFunction *machine = ext::machineCodeOf(global)) {
        selected.insert(&global);
        fingerprint.addMachineFunction(*machine);
    } else if (selected.contains(&global) &&
               !ext::tracedMachineCode->getMachineFunction(cast<Function>(global))) {
        return 0;
    } else {
        fingerprint.addGlobal(global);
    }
    return fingerprint.value();
}
