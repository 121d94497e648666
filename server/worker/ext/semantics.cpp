#include "server/worker/ext/semantics.h"

#include "server/worker/ext/internal.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Operator.h>

using namespace llvm;

namespace {

unsigned flagIf(bool isSet, unsigned flag) {
    return isSet ? flag : 0;
}

unsigned fastMathFlags(const FPMathOperator &math) {
    const bool isApproximate = math.hasAllowReassoc() || math.hasAllowReciprocal() || math.hasApproxFunc() ||
                               math.getFPAccuracy() > 0;
    return flagIf(math.hasNoNaNs(), EXT_NNAN) | flagIf(math.hasNoInfs(), EXT_NINF) |
           flagIf(math.hasNoSignedZeros(), EXT_NSZ) | flagIf(math.hasAllowContract(), EXT_CONTRACT) |
           flagIf(isApproximate, EXT_APPROXIMATE);
}

const uint64_t *keepWords(ArrayRef<uint64_t> words) {
    static auto *const storage = new BumpPtrAllocator;
    return words.copy(*storage).data();
}

void setRanges(ExtPromises &promises, ArrayRef<APInt> bounds) {
    SmallVector<uint64_t> words;
    for (const APInt &bound : bounds)
        words.append(bound.getRawData(), bound.getRawData() + bound.getNumWords());
    promises.ranges = keepWords(words);
    promises.range_count = bounds.size() / 2;
}

void readAttributes(AttributeSet attributes, ExtPromises &promises) {
    promises.noundef = attributes.hasAttribute(Attribute::NoUndef);
    promises.nonnull = attributes.hasAttribute(Attribute::NonNull);
    promises.noalias = attributes.hasAttribute(Attribute::NoAlias);
    promises.readonly = attributes.hasAttribute(Attribute::ReadOnly);
    promises.readnone = attributes.hasAttribute(Attribute::ReadNone);
    promises.returned = attributes.hasAttribute(Attribute::Returned);
    promises.align = attributes.getAlignment() ? attributes.getAlignment()->value() : 0;
    promises.dereferenceable = attributes.getDereferenceableBytes();
    promises.dereferenceable_or_null = attributes.getDereferenceableOrNullBytes();
    promises.byval = wrap(attributes.getByValType());
#if HAS_NOFPCLASS
    promises.nofpclass = attributes.getNoFPClass();
#endif
#if HAS_RANGE_ATTRIBUTE
    if (attributes.hasAttribute(Attribute::Range)) {
        const ConstantRange range = attributes.getAttribute(Attribute::Range).getRange();
        setRanges(promises, {range.getLower(), range.getUpper()});
    }
#endif
}

uint64_t numberIn(const Instruction &instruction, StringRef kind) {
    const MDNode *node = instruction.getMetadata(kind);
    return node ? mdconst::extract<ConstantInt>(node->getOperand(0))->getZExtValue() : 0;
}

void readMetadata(const Instruction &instruction, ExtPromises &promises) {
    promises.noundef |= instruction.hasMetadata(LLVMContext::MD_noundef);
    promises.nonnull |= instruction.hasMetadata(LLVMContext::MD_nonnull);
    promises.align = std::max(promises.align, numberIn(instruction, "align"));
    promises.dereferenceable = std::max(promises.dereferenceable, numberIn(instruction, "dereferenceable"));
    promises.dereferenceable_or_null =
        std::max(promises.dereferenceable_or_null, numberIn(instruction, "dereferenceable_or_null"));
    promises.nofpclass |= numberIn(instruction, "nofpclass");
    if (const MDNode *ranges = instruction.getMetadata(LLVMContext::MD_range)) {
        SmallVector<APInt> bounds;
        for (const MDOperand &bound : ranges->operands())
            bounds.push_back(mdconst::extract<ConstantInt>(bound)->getValue());
        setRanges(promises, bounds);
    }
}

template <typename Holder, typename Has> unsigned effectsOf(const Holder &holder, Has has) {
    const bool mayVanish = has(Attribute::Speculatable) || has(Attribute::AllocSize) ||
                           has(Attribute::getAttrKindFromName("allockind"));
    return flagIf(holder.doesNotAccessMemory(), EXT_READS_NOTHING) |
           flagIf(holder.onlyReadsMemory(), EXT_WRITES_NOTHING) |
           flagIf(holder.onlyAccessesArgMemory() || holder.onlyAccessesInaccessibleMemory() ||
                      holder.onlyAccessesInaccessibleMemOrArgMem(),
                  EXT_ONLY_ARGUMENTS) |
           flagIf(has(Attribute::NoFree), EXT_NO_FREE) | flagIf(has(Attribute::NoUnwind), EXT_NO_UNWIND) |
           flagIf(has(Attribute::NoReturn), EXT_NO_RETURN) |
           flagIf(has(Attribute::NoRecurse), EXT_NO_RECURSE) |
           flagIf(has(Attribute::WillReturn), EXT_WILL_RETURN) | flagIf(mayVanish, EXT_MAY_VANISH);
}

} // namespace

unsigned ext_operation_flags(LLVMValueRef reference) {
    const Value *value = unwrap(reference);
    unsigned flags = 0;
    if (const auto *wrapping = dyn_cast<OverflowingBinaryOperator>(value))
        flags |=
            flagIf(wrapping->hasNoSignedWrap(), EXT_NSW) | flagIf(wrapping->hasNoUnsignedWrap(), EXT_NUW);
    if (const auto *exact = dyn_cast<PossiblyExactOperator>(value))
        flags |= flagIf(exact->isExact(), EXT_EXACT);
    if (const auto *math = dyn_cast<FPMathOperator>(value))
        flags |= fastMathFlags(*math);
    if (const auto *gep = dyn_cast<GEPOperator>(value)) {
        flags |= flagIf(gep->isInBounds(), EXT_INBOUNDS | EXT_NSW);
#if HAS_GEP_AND_TRUNC_FLAGS
        flags |= flagIf(gep->hasNoUnsignedSignedWrap(), EXT_NSW) | flagIf(gep->hasNoUnsignedWrap(), EXT_NUW);
#endif
    }
#if HAS_GEP_AND_TRUNC_FLAGS
    if (const auto *truncation = dyn_cast<TruncInst>(value))
        flags |=
            flagIf(truncation->hasNoSignedWrap(), EXT_NSW) | flagIf(truncation->hasNoUnsignedWrap(), EXT_NUW);
#endif
#if HAS_DISJOINT_AND_NNEG
    if (const auto *disjoint = dyn_cast<PossiblyDisjointInst>(value))
        flags |= flagIf(disjoint->isDisjoint(), EXT_DISJOINT);
    if (const auto *positive = dyn_cast<PossiblyNonNegInst>(value))
        flags |= flagIf(positive->hasNonNeg(), EXT_NNEG);
#endif
#if HAS_SAMESIGN
    if (const auto *comparison = dyn_cast<ICmpInst>(value))
        flags |= flagIf(comparison->hasSameSign(), EXT_SAMESIGN);
#endif
    return flags;
}

LLVMTypeRef ext_gep_source_type(LLVMValueRef gep) {
    return wrap(cast<GEPOperator>(unwrap(gep))->getSourceElementType());
}

const char *ext_opcode_name(LLVMValueRef instruction) {
    return unwrap<Instruction>(instruction)->getOpcodeName();
}

bool ext_is_empty_assembly(LLVMValueRef value) {
    const auto *assembly = dyn_cast<InlineAsm>(unwrap(value));
    return assembly && StringRef(assembly->getAsmString()).trim().empty();
}

const char *ext_atomic_operation(LLVMValueRef instruction) {
    return ext::keep(AtomicRMWInst::getOperationName(unwrap<AtomicRMWInst>(instruction)->getOperation()));
}

const uint64_t *ext_constant_words(LLVMValueRef constant) {
    if (const auto *integer = dyn_cast<ConstantInt>(unwrap(constant)))
        return integer->getValue().getRawData();
    static APInt bits;
    bits = unwrap<ConstantFP>(constant)->getValueAPF().bitcastToAPInt();
    return bits.getRawData();
}

LLVMValueRef ext_constant_element(LLVMValueRef constant, unsigned index) {
    return wrap(unwrap<Constant>(constant)->getAggregateElement(index));
}

LLVMValueRef ext_constant_stands_for(LLVMValueRef constant) {
    return isa<DSOLocalEquivalent, NoCFIValue>(unwrap(constant)) ? LLVMGetOperand(constant, 0) : nullptr;
}

LLVMValueRef ext_switch_case_value(LLVMValueRef instruction, unsigned index) {
    return wrap((unwrap<SwitchInst>(instruction)->case_begin() + index)->getCaseValue());
}

unsigned ext_index_bits(LLVMTargetDataRef layout, unsigned address_space) {
    return unwrap(layout)->getIndexSizeInBits(address_space);
}

const char *ext_intrinsic_name(LLVMValueRef reference) {
    const Function &function = *unwrap<Function>(reference);
    if (!function.isIntrinsic())
        return nullptr;
    return ext::keep(function.getIntrinsicID() ? Intrinsic::getBaseName(function.getIntrinsicID())
                                               : function.getName());
}

bool ext_is_library_function(LLVMValueRef reference) {
    static const TargetLibraryInfoImpl *const known = new TargetLibraryInfoImpl(Triple());
    const Function &function = *unwrap<Function>(reference);
    LibFunc found{};
    return !function.hasLocalLinkage() && known->getLibFunc(function.getName(), found);
}

bool ext_promises(LLVMValueRef holder, int parameter, ExtPromises *promises) {
    const Value *value = unwrap(holder);
    const AttributeList list = isa<Function>(value)   ? cast<Function>(value)->getAttributes()
                               : isa<CallBase>(value) ? cast<CallBase>(value)->getAttributes()
                                                      : AttributeList();
    *promises = {};
    readAttributes(parameter == EXT_OF_RESULT ? list.getRetAttrs() : list.getParamAttrs(parameter),
                   *promises);
    if (const auto *instruction = dyn_cast<Instruction>(value); instruction && parameter == EXT_OF_RESULT)
        readMetadata(*instruction, *promises);
    const ExtPromises &p = *promises;
    return p.noundef || p.nonnull || p.noalias || p.readonly || p.readnone || p.returned || p.align ||
           p.dereferenceable || p.dereferenceable_or_null || p.nofpclass || p.byval || p.range_count;
}

unsigned ext_effects(LLVMValueRef holder) {
    if (const auto *call = dyn_cast<CallBase>(unwrap(holder)))
        return flagIf(call->isTailCall(), EXT_IS_TAIL_CALL) | effectsOf(*call, [&](Attribute::AttrKind kind) {
                   return kind != Attribute::None && call->hasFnAttr(kind);
               });
    const Function &function = *unwrap<Function>(holder);
    return effectsOf(function, [&](Attribute::AttrKind kind) { return function.hasFnAttribute(kind); });
}

bool ext_call_bundle(LLVMValueRef reference, unsigned index, ExtBundle *bundle) {
    const CallBase &call = *unwrap<CallBase>(reference);
    if (index >= call.getNumOperandBundles())
        return false;
    const CallBase::BundleOpInfo &info = call.bundle_op_info_begin()[index];
    *bundle = {info.Tag->getKeyData(), info.Begin, info.End - info.Begin};
    return true;
}
