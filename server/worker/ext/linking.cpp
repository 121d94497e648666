#include "server/worker/ext/internal.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

using namespace llvm;

namespace {

MemoryBufferRef bufferOf(ExtBytes bitcode, const char *name) {
    return {StringRef(bitcode.bytes, bitcode.size), name};
}

} // namespace

const char *ext_bitcode_producer(ExtBytes bitcode) {
    Expected<std::string> producer = getBitcodeProducerString(bufferOf(bitcode, ""));
    if (producer)
        return ext::keep(*producer);
    consumeError(producer.takeError());
    return nullptr;
}

const char *ext_module_link_needed(LLVMModuleRef reference, ExtBytes bitcode, const char *name) {
    Module &module = *unwrap(reference);
    auto library = getLazyBitcodeModule(bufferOf(bitcode, name), module.getContext());
    if (!library)
        return ext::keep(toString(library.takeError()));
    (*library)->setTargetTriple(module.getTargetTriple());
    (*library)->setDataLayout(module.getDataLayout());
    if (Error error = (*library)->materializeMetadata())
        return ext::keep(toString(std::move(error)));
    if (NamedMDNode *flags = (*library)->getModuleFlagsMetadata())
        (*library)->eraseNamedMetadata(flags);
    const bool failed = Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded);
    return failed ? "it conflicts with the module" : nullptr;
}

struct ExtLinker : Linker {
    using Linker::Linker;
};

ExtLinker *ext_linker_create(LLVMModuleRef destination) {
    return new ExtLinker(*unwrap(destination));
}

bool ext_linker_add(ExtLinker *linker, LLVMModuleRef source, ExtLinkMode mode) {
    const unsigned flags[] = {Linker::None, Linker::LinkOnlyNeeded};
    return !linker->linkInModule(std::unique_ptr<Module>(unwrap(source)), flags[mode]);
}

ExtBytes ext_module_write_bitcode(LLVMModuleRef module) {
    std::string bytes;
    raw_string_ostream stream(bytes);
    WriteBitcodeToFile(*unwrap(module), stream, /*ShouldPreserveUseListOrder=*/true);
    return {ext::keep(stream.str()), bytes.size()};
}

void ext_module_set_flag(LLVMModuleRef reference, const char *name, unsigned value) {
    Module &module = *unwrap(reference);
    Constant *constant = ConstantInt::get(Type::getInt32Ty(module.getContext()), value);
    module.setModuleFlag(Module::Error, name, ConstantAsMetadata::get(constant));
}

unsigned ext_module_flag(LLVMModuleRef module, const char *name) {
    const auto *value = mdconst::dyn_extract_or_null<ConstantInt>(unwrap(module)->getModuleFlag(name));
    return value ? value->getLimitedValue(UINT_MAX) : 0;
}

bool ext_global_is_used(LLVMValueRef reference) {
    const auto *global = unwrap<GlobalValue>(reference);
    global->removeDeadConstantUsers();
    return !global->use_empty();
}
