#include "server/worker/ext/internal.hpp"

#include <llvm/IR/IntrinsicInst.h>
#if HAS_DEBUG_RECORDS
#include <llvm/IR/DebugProgramInstruction.h>
#endif

using namespace llvm;

namespace {

// `Variable` is a debug intrinsic or a debug record.
template <typename Variable> void mapLocations(Variable &variable, ExtValueMap *map, void *user) {
    const SmallVector<Value *> values(variable.location_ops());
    for (unsigned i = 0; i < values.size(); i++)
        if (Value *mapped = unwrap(map(user, wrap(values[i]))); mapped != values[i])
            variable.replaceVariableLocationOp(i, mapped);
}

} // namespace

void ext_debug_records_copy([[maybe_unused]] LLVMValueRef to, [[maybe_unused]] LLVMValueRef from) {
#if HAS_DEBUG_RECORDS
    unwrap<Instruction>(to)->cloneDebugInfoFrom(unwrap<Instruction>(from));
#endif
}

void ext_debug_values_map(LLVMValueRef instruction, ExtValueMap *map, void *user) {
    if (auto *intrinsic = dyn_cast<DbgVariableIntrinsic>(unwrap(instruction)))
        mapLocations(*intrinsic, map, user);
#if HAS_DEBUG_RECORDS
    for (DbgVariableRecord &record : filterDbgVars(unwrap<Instruction>(instruction)->getDbgRecordRange())) {
        mapLocations(record, map, user);
        if (record.isDbgAssign() && record.getAddress())
            record.setAddress(unwrap(map(user, wrap(record.getAddress()))));
    }
#endif
}
