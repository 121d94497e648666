// The module, SCC, function or loop that the new pass manager hands to its callbacks.
#pragma once

#include "passes/llvm_features.h"

#include <llvm/ADT/Any.h>
#include <llvm/Analysis/LazyCallGraph.h>
#include <llvm/Analysis/LoopInfo.h>

namespace ext {

template <typename Unit> const Unit *unitAs(const llvm::Any &unit) {
#if !ANY_CAST_MAY_FAIL
    return llvm::any_isa<const Unit *>(unit) ? llvm::any_cast<const Unit *>(unit) : nullptr;
#else
    const auto *found = llvm::any_cast<const Unit *>(&unit);
    return found ? *found : nullptr;
#endif
}

// Null for a module; the first function of an SCC.
inline const llvm::Function *functionOf(const llvm::Any &unit) {
    if (const auto *function = unitAs<llvm::Function>(unit))
        return function;
    if (const auto *loop = unitAs<llvm::Loop>(unit))
        return loop->getHeader()->getParent();
    const auto *scc = unitAs<llvm::LazyCallGraph::SCC>(unit);
    return scc ? &scc->begin()->getFunction() : nullptr;
}

} // namespace ext
