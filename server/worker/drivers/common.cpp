#include "server/worker/drivers/common.hpp"

#include <llvm/CodeGen/CommandFlags.h>
#include <llvm/IR/Module.h>

using namespace llvm;

TargetLibraryInfoImpl ext::libraryInfo(const Module &module, const ExtToolFlags &flags) {
#if !LIBRARY_INFO_TAKES_VECTOR_LIBRARY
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
    for (char **name = flags.enabled_builtins; name && *name; name++)
        if (info.getLibFunc(*name, builtin))
            info.setAvailable(builtin);
    return info;
}

void ext::addLibraryInfo(legacy::PassManager &passes, const Module &module,
                         [[maybe_unused]] const TargetMachine *machine, const ExtToolFlags &flags) {
    passes.add(new TargetLibraryInfoWrapperPass(libraryInfo(module, flags)));
#if HAS_RUNTIME_LIBRARY_ANALYSIS
    if (machine)
        passes.add(new auto(runtimeLibrary<RuntimeLibraryInfoWrapper>(module, machine->Options)));
#endif
}

raw_pwrite_stream *ext::createFile(const char *name) {
    if (!name)
        return nullptr;
    std::error_code error;
    auto *file = new raw_fd_ostream(name, error);
    if (error)
        report_fatal_error(Twine(name) + ": " + error.message(), false);
    file->SetUnbuffered();
    return file;
}

const char *ext::pipelineText(ModulePassManager &passes, PassInstrumentationCallbacks &callbacks) {
    std::string text;
    raw_string_ostream stream(text);
    passes.printPipeline(stream, [&](StringRef passClass) {
        const StringRef name = callbacks.getPassNameForClassName(passClass);
        return name.empty() ? passClass : name;
    });
    return keep(stream.str());
}
