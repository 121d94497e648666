#include "server/worker/ext/internal.hpp"

#include <llvm/CodeGen/CommandFlags.h>
#include <llvm/Support/CommandLine.h>

using namespace llvm;

bool ext_option_find(const char *name, ExtOption *found) {
    const cl::Option *option = cl::getRegisteredOptions().lookup(name);
    if (option)
        *found = {option->getValueExpectedFlag() == cl::ValueRequired, ext::keep(option->ValueStr),
                  option->getFormattingFlag() == cl::Prefix ||
                      option->getFormattingFlag() == cl::AlwaysPrefix};
    return option != nullptr;
}

bool ext_option_set(const char *name, const char *value) {
    cl::Option *option = cl::getRegisteredOptions().lookup(name);
    if (!option)
        return false;
#if !OPTIONS_MAY_REPEAT
    option->setNumOccurrencesFlag(cl::ZeroOrMore);
#endif
    const StringRef text = value ? StringRef(ext::keep(value)) : StringRef();
    // An option without a name of its own is an enum whose values are flags; only the name tells them apart.
    if (!option->hasArgStr())
        return !value && !option->addOccurrence(1, name, text);
    return !cl::ProvidePositionalOption(option, text, 1);
}

bool ext_option_is_true(const char *name) {
    const cl::Option *option = cl::getRegisteredOptions().lookup(name);
    return option && static_cast<const cl::opt<bool> *>(option)->getValue();
}

void ext_option_each(ExtNameVisitor *visit, void *user) {
    for (const auto &entry : cl::getRegisteredOptions()) {
#if !OPTION_TABLE_IS_DENSE_MAP
        visit(user, entry.getKey().str().c_str());
#else
        visit(user, entry.first.str().c_str());
#endif
    }
}

const char *ext_option_cpu(void) {
    return ext::keep(codegen::getMCPU());
}

const char *ext_option_features(void) {
    return ext::keep(codegen::getFeaturesStr());
}

void ext_option_reset(const char *name) {
    cl::getRegisteredOptions().lookup(name)->reset();
}
