#include "server/worker/ext/internal.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/CodeGen/CommandFlags.h>
#include <llvm/IR/AutoUpgrade.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;

#if PARSER_CAN_LEAVE_DEBUG_INFO
static cl::opt<bool> &leavesDebugInfoAlone() {
    return *static_cast<cl::opt<bool> *>(
        cl::getRegisteredOptions().lookup("disable-auto-upgrade-debug-info"));
}
#endif

LLVMModuleRef ext_module_parse(LLVMContextRef context, ExtBytes input, const char *name,
                               ExtLayoutChooser *choose_layout, void *user, ExtDiagnostic *error) {
    const MemoryBufferRef buffer(StringRef(input.bytes, input.size), name);
    SMDiagnostic fault;
    const auto choose = ext::layoutCallback(choose_layout, user);
#if PARSER_CAN_LEAVE_DEBUG_INFO
    const bool leftAlone = std::exchange(leavesDebugInfoAlone().getValue(), true);
#endif
#if LAYOUT_CALLBACK_GETS_LAYOUT
    std::unique_ptr<Module> module = parseIR(buffer, fault, *unwrap(context), ParserCallbacks(choose));
#else
    std::unique_ptr<Module> module = parseIR(buffer, fault, *unwrap(context), choose);
#endif
#if PARSER_CAN_LEAVE_DEBUG_INFO
    leavesDebugInfoAlone() = leftAlone;
#endif
    if (!module) {
        *error = {};
        error->severity = LLVMDSError;
        error->message = ext::keep(fault.getMessage());
        error->file = name;
        error->printed = ext::keep(ext::printed(fault));
        if (fault.getLineNo() > 0) {
            // LLVM starts a column after a lone CR, but not a line.
            const StringRef before(input.bytes, fault.getLoc().getPointer() - input.bytes);
            error->line = fault.getLineNo() + before.count('\r') - before.count("\r\n");
            error->column = fault.getColumnNo() + 1;
        }
    }
    return wrap(module.release());
}

bool ext_module_awaits_verifier([[maybe_unused]] LLVMModuleRef module) {
#if PARSER_CAN_LEAVE_DEBUG_INFO
    return !leavesDebugInfoAlone() &&
           getDebugMetadataVersionFromModule(*unwrap(module)) == DEBUG_METADATA_VERSION;
#else
    return false;
#endif
}

void ext_module_upgrade_debug_info(LLVMModuleRef module) {
    UpgradeDebugInfo(*unwrap(module));
}

const char *ext_module_verify(LLVMModuleRef module, bool *broken_debug_info) {
    std::string text;
    raw_string_ostream stream(text);
    return verifyModule(*unwrap(module), &stream, broken_debug_info) ? ext::keep(stream.str()) : nullptr;
}

const char *ext_function_verify(LLVMValueRef function) {
    std::string text;
    raw_string_ostream stream(text);
    return verifyFunction(*unwrap<Function>(function), &stream) ? ext::keep(stream.str()) : nullptr;
}

const char *ext_layout_fault(const char *layout) {
    Expected<DataLayout> parsed = DataLayout::parse(layout);
    return parsed ? nullptr : ext::keep(toString(parsed.takeError()));
}

bool ext_call_may_approximate(LLVMValueRef call) {
    const auto *operation = dyn_cast<FPMathOperator>(unwrap(call));
    return operation && operation->hasApproxFunc();
}

bool ext_builtin_exists(const char *name) {
    LibFunc builtin;
    return TargetLibraryInfoImpl(Triple()).getLibFunc(name, builtin);
}

void ext_module_apply_flags(LLVMModuleRef module, bool with_cpu) {
    codegen::setFunctionAttributes(with_cpu ? codegen::getCPUStr() : "",
                                   with_cpu ? codegen::getFeaturesStr() : "", *unwrap(module));
}

void ext_module_strip_named_metadata(LLVMModuleRef reference) {
    Module &module = *unwrap(reference);
    while (!module.named_metadata_empty())
        module.eraseNamedMetadata(&*module.named_metadata_begin());
}
