#include "server/worker/ext/internal.hpp"
#include "server/worker/ext/pieces.h"

const bool ext_can_edit_symbols = HAS_OBJCOPY_LIBRARY;

#if HAS_OBJCOPY_LIBRARY

#include <llvm/ObjCopy/ConfigManager.h>
#include <llvm/ObjCopy/ELF/ELFObjcopy.h>
#include <llvm/Object/ELFObjectFile.h>

using namespace llvm;

static void addSymbolNames(objcopy::NameMatcher &matcher, char *const *names) {
    for (; *names; names++)
        cantFail(matcher.addMatcher(objcopy::NameOrPattern::create(*names, objcopy::MatchStyle::Literal,
                                                                   [](Error error) { return error; })));
}

const char *ext_object_edit_symbols(ExtBytes *object, char *const *local, char *const *removed) {
    auto file = object::ObjectFile::createELFObjectFile({StringRef(object->bytes, object->size), "joined"});
    if (!file)
        return ext::messageOf(file.takeError());
    objcopy::ConfigManager edits;
    addSymbolNames(edits.Common.SymbolsToLocalize, local);
    addSymbolNames(edits.Common.SymbolsToRemove, removed);
    auto *bytes = new SmallVector<char, 0>;
    raw_svector_ostream stream(*bytes);
    const char *fault = ext::messageOf(objcopy::elf::executeObjcopyOnBinary(
        edits.Common, edits.ELF, *cast<object::ELFObjectFileBase>(file->get()), stream));
    *object = {bytes->data(), bytes->size()};
    return fault;
}

#else

const char *ext_object_edit_symbols(ExtBytes *, char *const *, char *const *) {
    return "this LLVM has no objcopy library";
}

#endif
