#include "server/worker/ext/internal.hpp"

#include <llvm/CodeGen/CommandFlags.h>
#include <llvm/CodeGen/LinkAllAsmWriterComponents.h>
#include <llvm/CodeGen/LinkAllCodegenComponents.h>
#include <llvm/InitializePasses.h>
#include <llvm/Pass.h>
#include <llvm/PassRegistry.h>
#include <llvm/Support/Allocator.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/StringSaver.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/Timer.h>

#include <iostream>
#include <new>

using namespace llvm;

// libstdc++'s demangler without malloc. Only the static library exports it.
extern "C" int demangleInPieces(const char *, void (*)(const char *, size_t, void *),
                                void *) __asm__("__gcclibcxx_demangle_callback");

const char *ext::keep(StringRef text) {
    static auto *const storage = new BumpPtrAllocator;
    return StringSaver(*storage).save(text).data();
}

// Those that opt and llc offer beyond their libraries' own lists.
static void registerLegacyPasses(PassRegistry &registry) {
    for (auto initialize : {initializeExpandReductionsPass, initializeReplaceWithVeclibLegacyPass,
                            initializeGlobalMergePass, initializeWriteBitcodePassPass})
        initialize(registry);
#if HAS_LEGACY_ENTRY_INSTRUMENTER
    initializePostInlineEntryExitInstrumenterPass(registry);
#endif
#if HAS_LEGACY_COROUTINES
    initializeCoroutines(registry);
#endif
#if HAS_LEGACY_VECTOR_PREDICATION
    initializeExpandVectorPredicationPass(registry);
#endif
#if HAS_LEGACY_INSTRUMENTATION
    for (auto initialize :
         {initializeObjCARCOpts, initializeAggressiveInstCombine, initializeInstrumentation})
        initialize(registry);
#endif
}

void ext_initialize(void) {
    static const codegen::RegisterCodeGenFlags flags;
    InitializeAllTargets();
    InitializeAllTargetMCs();
    InitializeAllAsmPrinters();
    InitializeAllAsmParsers();

    PassRegistry &registry = *PassRegistry::getPassRegistry();
    for (auto initialize : {initializeCore, initializeAnalysis, initializeTransformUtils,
                            initializeScalarOpts, initializeInstCombine, initializeVectorization,
                            initializeIPO, initializeTarget, initializeCodeGen, initializeGlobalISel})
        initialize(registry);
    registerLegacyPasses(registry);

    // Registers the support library's options, and names the program in their messages.
    const char *const arguments[] = {"irmill"};
    cl::ParseCommandLineOptions(1, arguments);
}

static void (*onUsageError)(const char *);

void ext_on_usage_error(void (*handler)(const char *)) {
    onUsageError = handler;
}

void ext_on_failure(void (*fatal_error)(const char *), void (*out_of_memory)(void)) {
    static void (*onFatalError)(const char *);
    static void (*onOutOfMemory)();
    onFatalError = fatal_error;
    onOutOfMemory = out_of_memory;
    install_fatal_error_handler([](void *, const char *reason, bool isBug) {
        (onUsageError && !isBug && USAGE_ERRORS_EXIT ? onUsageError : onFatalError)(reason);
    });
    install_bad_alloc_error_handler([](void *, const char *, bool) { onOutOfMemory(); });
    std::set_new_handler(out_of_memory);
}

void ext_flush(void) {
    ext::finishRemarks();
    if (TimePassesIsEnabled)
        TimerGroup::printAll(errs());
    outs().flush();
    std::cout.flush(); // a plugin may have given these buffers of their own
    std::clog.flush();
    (void)std::fflush(stdout);
}

bool ext_demangle(const char *symbol, void (*sink)(const char *, size_t, void *), void *user) {
    // Without the prefix, a C function named "f" would be read as the type float.
    return std::strncmp(symbol, "_Z", 2) == 0 && demangleInPieces(symbol, sink, user) == 0;
}
