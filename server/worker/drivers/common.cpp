#include "server/worker/drivers/common.hpp"

#include <llvm/CodeGen/CommandFlags.h>
#include <llvm/IR/Module.h>

using namespace llvm;

TargetLibraryInfoImpl ext::libraryInfo(const Module &module, const ExtToolFlags &flags) {
#if LLVM_VERSION_MAJOR < 22
    TargetLibraryInfoImpl info((Triple(module.getTargetTriple())));
#else
    TargetLibraryInfoImpl info(module.getTargetTriple(), codegen::getVectorLibrary());
#endif
    if (flags.disable_simplify_libcalls)
        info.disableAllFunctions();
    LibFunc builtin;
    for (char **name = flags.disabled_builtins; name && *name; name++)
        if (info.getLibFunc(*name, builtin))
            info.setUnavailable(builtin);
    return info;
}
