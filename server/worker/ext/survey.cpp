#include "server/worker/ext/internal.hpp"
#include "server/worker/ext/pieces.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#if HAS_DEBUG_RECORDS
#include <llvm/IR/DebugProgramInstruction.h>
#endif

using namespace llvm;

namespace {

GlobalValue *globalIn(Constant *constant) {
    if (auto *global = dyn_cast<GlobalValue>(constant))
        return global;
    if (auto *address = dyn_cast<BlockAddress>(constant))
        return address->getFunction();
    for (Value *operand : constant->operands())
        if (GlobalValue *global = globalIn(cast<Constant>(operand)))
            return global;
    return nullptr;
}

class Survey {
  public:
    explicit Survey(const ExtSurveyor *told) : surveyor(*told) {}

    void visitType(Type *type) {
        static DenseSet<Type *> seen;
        if (!type->isAggregateType() || !seen.insert(type).second)
            return;
        if (auto *structure = dyn_cast<StructType>(type); structure && structure->hasName())
            structure->setName("");
        for (Type *inner : type->subtypes())
            visitType(inner);
    }

    void visitValue(Value *value, ExtUse use) {
        if (auto *global = dyn_cast<GlobalValue>(value))
            surveyor.on_use(surveyor.user, wrap(global), use);
        else if (auto *address = dyn_cast<BlockAddress>(value))
            surveyor.on_use(surveyor.user, wrap(address->getFunction()), EXT_USE_BOND);
        else if (isa<DSOLocalEquivalent, NoCFIValue>(value) &&
                 !isa<Function>(cast<User>(value)->getOperand(0)))
            surveyor.on_use(surveyor.user, nullptr, use);
        else if (auto *assembly = dyn_cast<InlineAsm>(value))
            surveyor.on_assembly(surveyor.user, std::string(assembly->getAsmString()).c_str());
        else if (auto *wrapped = dyn_cast<MetadataAsValue>(value))
            visitMetadata(dyn_cast<MDNode>(wrapped->getMetadata()));
        else if (auto *constant = dyn_cast<Constant>(value))
            visitParts(*constant, use == EXT_USE_CALL ? EXT_USE_ADDRESS : use);
    }

    void visitMetadata(MDNode *first) {
        static DenseSet<MDNode *> seen;
        if (!first || !seen.insert(first).second)
            return;
        for (SmallVector<MDNode *> waiting = {first}; !waiting.empty();) {
            MDNode *node = waiting.pop_back_val();
            for (unsigned i = 0; i < node->getNumOperands(); i++)
                if (MDNode *inner = settleOperand(*node, i); inner && seen.insert(inner).second)
                    waiting.push_back(inner);
        }
    }

    template <typename Holder> void visitAttachments(const Holder &holder) {
        SmallVector<std::pair<unsigned, MDNode *>> attachments;
        holder.getAllMetadata(attachments);
        for (const auto &[kind, node] : attachments)
            if (auto *location = dyn_cast<DILocation>(node); location && !location->getInlinedAt())
                visitMetadata(location->getScope());
            else
                visitMetadata(node);
    }

    unsigned visitFunction(Function &function) {
        unsigned size = 0;
        const unsigned sourceLocation = function.getContext().getMDKindID("srcloc");
        for (Argument &argument : function.args())
            forgetName(argument);
        for (BasicBlock &block : function) {
            forgetName(block);
            for (Instruction &instruction : block) {
                if (isa<CallBase>(instruction) && instruction.hasMetadataOtherThanDebugLoc()) {
                    instruction.setMetadata(sourceLocation, nullptr);
                    instruction.setMetadata(LLVMContext::MD_callees, nullptr);
                }
                visitInstruction(instruction);
                size += isLikelyToStay(instruction);
            }
        }
        return size;
    }

  private:
    static void forgetName(Value &value) {
        if (value.hasName())
            value.setName("");
    }

    // Unoptimised code keeps its variables in memory.
    static bool isLikelyToStay(const Instruction &instruction) {
        if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction))
            return !intrinsic->isAssumeLikeIntrinsic() && intrinsic->getIntrinsicID() != Intrinsic::expect;
        if (const auto *call = dyn_cast<CallBase>(&instruction))
            return !isa<GlobalValue>(call->getCalledOperand());
        if (const Value *address = getLoadStorePointerOperand(&instruction))
            return !isa<AllocaInst>(address);
        return !isa<AllocaInst, CastInst, GetElementPtrInst, PHINode, ExtractValueInst, InsertValueInst,
                    LandingPadInst>(instruction) &&
               !(instruction.isTerminator() && instruction.getNumSuccessors() < 2);
    }

    void visitParts(Constant &constant, ExtUse use) {
        visitType(constant.getType());
        if (!constant.getNumOperands() || !seenConstants.insert(&constant).second)
            return;
        for (Value *operand : constant.operands())
            visitValue(operand, use);
    }

    // Returns the node that is still to be visited, if any.
    MDNode *settleOperand(MDNode &node, unsigned index) const {
        Metadata *operand = node.getOperand(index);
        if (auto *file = dyn_cast_or_null<DIFile>(operand)) {
            if (file->getRawChecksum())
                node.replaceOperandWith(index,
                                        DIFile::get(node.getContext(), file->getRawFilename(),
                                                    file->getRawDirectory(), {}, file->getRawSource()));
            return nullptr;
        }
        auto *constant = dyn_cast_or_null<ConstantAsMetadata>(operand);
        GlobalValue *global = constant ? globalIn(constant->getValue()) : nullptr;
        if (global && isa<DINode>(node))
            node.replaceOperandWith(index, nullptr);
        else if (global)
            surveyor.on_metadata_use(surveyor.user, wrap(global));
        return dyn_cast_or_null<MDNode>(operand);
    }

    static LLVMValueRef visitDebugValue(void *survey, LLVMValueRef value) {
        if (value && isa<Constant>(unwrap(value)))
            static_cast<Survey *>(survey)->visitValue(unwrap(value), EXT_USE_ADDRESS);
        return value;
    }

    void visitInstruction(Instruction &instruction) {
        forgetName(instruction);
        visitType(instruction.getType());
        if (auto *element = dyn_cast<GetElementPtrInst>(&instruction))
            visitType(element->getSourceElementType());
        else if (auto *variable = dyn_cast<AllocaInst>(&instruction))
            visitType(variable->getAllocatedType());
        auto *call = dyn_cast<CallBase>(&instruction);
        for (Use &operand : instruction.operands())
            if (!isa<Instruction, BasicBlock, ConstantInt>(operand))
                visitValue(operand, call && call->isCallee(&operand) ? EXT_USE_CALL : EXT_USE_ADDRESS);
        if (instruction.hasMetadata())
            visitAttachments(instruction);
        ext_debug_values_map(wrap(&instruction), visitDebugValue, this);
#if HAS_DEBUG_RECORDS
        for (DbgVariableRecord &record : filterDbgVars(instruction.getDbgRecordRange()))
            visitMetadata(record.getVariable());
#endif
    }

    const ExtSurveyor &surveyor;
    SmallPtrSet<Constant *, 16> seenConstants;
};

bool isOnlyRead(const Value &address) {
    return all_of(address.uses(), [](const Use &use) {
        const User *user = use.getUser();
        if (const auto *load = dyn_cast<LoadInst>(user))
            return load->isSimple();
        if (const auto *copy = dyn_cast<MemTransferInst>(user))
            return &use == &copy->getRawSourceUse() && !copy->isVolatile();
        return isa<GEPOperator, BitCastOperator, AddrSpaceCastOperator>(user) && isOnlyRead(*user);
    });
}

} // namespace

unsigned ext_survey_global(LLVMValueRef reference, const ExtSurveyor *surveyor) {
    auto *global = unwrap<GlobalValue>(reference);
    Survey survey(surveyor);
    survey.visitType(global->getValueType());
    if (auto *object = dyn_cast<GlobalObject>(global))
        survey.visitAttachments(*object);
    for (Value *operand : global->operands())
        survey.visitValue(operand, isa<GlobalAlias, GlobalIFunc>(global) ? EXT_USE_BOND : EXT_USE_ADDRESS);
    auto *function = dyn_cast<Function>(global);
    return function ? survey.visitFunction(*function) : 0;
}

void ext_survey_named_metadata(LLVMModuleRef module, const ExtSurveyor *surveyor) {
    Survey survey(surveyor);
    for (NamedMDNode &list : unwrap(module)->named_metadata())
        for (MDNode *node : list.operands())
            survey.visitMetadata(node);
}

bool ext_global_is_interposable(LLVMValueRef global) {
    return unwrap<GlobalValue>(global)->isInterposable();
}

bool ext_global_has_implicit_section(LLVMValueRef global) {
    if (const auto *variable = dyn_cast<GlobalVariable>(unwrap(global)))
        return variable->hasImplicitSection();
    const auto *function = dyn_cast<Function>(unwrap(global));
    return function && function->hasFnAttribute("implicit-section-name");
}

bool ext_variable_is_only_read(LLVMValueRef variable) {
    return isOnlyRead(*unwrap(variable));
}

bool ext_function_has_label_taken(LLVMValueRef function) {
    return any_of(*unwrap<Function>(function),
                  [](const BasicBlock &block) { return block.hasAddressTaken(); });
}
