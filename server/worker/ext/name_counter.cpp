#include "server/worker/ext/internal.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace {

GlobalVariable *markerIn(const MDNode *entry) {
    auto *object = entry->getNumOperands()
                       ? mdconst::dyn_extract_or_null<GlobalVariable>(entry->getOperand(0))
                       : nullptr;
    auto *type = object ? dyn_cast<ArrayType>(object->getValueType()) : nullptr;
    return type && type->getNumElements() == 0 ? object : nullptr;
}

void removeMarker(GlobalVariable *marker) {
    Module &module = *marker->getParent();
    SmallVector<GlobalValue *> used;
    if (GlobalVariable *list = collectUsedGlobalVariables(module, used, true))
        list->eraseFromParent();
    used.erase(std::remove(used.begin(), used.end(), marker), used.end());
    appendToCompilerUsed(module, used);
    marker->removeDeadConstantUsers();
    if (marker->use_empty())
        marker->eraseFromParent();
}

// 0 if the name ends in none. On NVPTX no dot comes before it.
unsigned numberAtEnd(StringRef name) {
    unsigned number = 0;
    return name.substr(name.find_last_not_of("0123456789") + 1).getAsInteger(10, number) ? 0 : number;
}

// Returns the number that the clash took.
unsigned clashWith(GlobalVariable &taken) {
    auto *twin = new GlobalVariable(*taken.getParent(), taken.getValueType(), false,
                                    GlobalValue::ExternalLinkage, nullptr, taken.getName());
    const unsigned number = numberAtEnd(twin->getName());
    twin->eraseFromParent();
    return number;
}

} // namespace

bool ext_name_counter_resume(LLVMModuleRef module) {
    constexpr unsigned highestNumber = 1U << 24;
    NamedMDNode *objects = unwrap(module)->getNamedMetadata("llvm.embedded.objects");
    if (!objects || objects->getNumOperands() != 2)
        return false;
    GlobalVariable *first = markerIn(objects->getOperand(0)), *second = markerIn(objects->getOperand(1));
    const unsigned number = first && second && first != second ? numberAtEnd(second->getName()) : 0;
    if (!number || number > highestNumber)
        return false;
    objects->eraseFromParent();
    removeMarker(second);
    for (unsigned i = 1; i < number; i++)
        clashWith(*first);
    removeMarker(first);
    return true;
}

unsigned ext_name_counter_advance(LLVMModuleRef module) {
    auto *probe = new GlobalVariable(*unwrap(module), Type::getInt8Ty(unwrap(module)->getContext()), false,
                                     GlobalValue::ExternalLinkage, nullptr, "irmill.probe");
    const unsigned number = clashWith(*probe);
    probe->eraseFromParent();
    return number;
}
