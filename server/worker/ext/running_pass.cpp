// The new pass manager tells its callbacks which pass runs. The legacy one, which code generation uses, tells
// only the pretty stack trace, as text.
#include "server/worker/ext/internal.hpp"
#include "server/worker/ext/ir_unit.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Support/PrettyStackTrace.h>

using namespace llvm;

namespace {

struct Frame {
    StringRef passClass;
    char function[sizeof ExtRunningPass::function]; // a copy, since the pass may delete the function
};

// Passes that are nested more deeply are reported as the deepest one here.
std::array<Frame, 32> frames;
size_t depth;
PassInstrumentationCallbacks *passNames;

template <size_t capacity> void copyInto(char (&target)[capacity], StringRef text) {
    *std::copy_n(text.begin(), std::min(text.size(), capacity - 1), target) = '\0';
}

void enter(StringRef passClass, const Any &unit) {
    if (depth < frames.size()) {
        const Function *function = ext::functionOf(unit);
        frames[depth].passClass = passClass;
        copyInto(frames[depth].function, function ? function->getName() : "");
    }
    depth++;
}

// The entry reads: Running pass 'NAME' on function '@NAME'
bool readLegacyEntry(const PrettyStackTraceEntry &entry, ExtRunningPass &running) {
    SmallString<8192> text;
    raw_svector_ostream stream(text);
    entry.print(stream);
    StringRef rest = text.str().rtrim("'.\n");
    if (!rest.consume_front("Running pass '"))
        return false;
    const auto [pass, subject] = rest.split("' on ");
    copyInto(running.pass, pass);
    StringRef function = subject;
    copyInto(running.function, function.consume_front("function '@") ? function.trim('"') : "");
    return true;
}

} // namespace

void ext::followPasses(PassInstrumentationCallbacks &callbacks) {
    passNames = &callbacks;
    // The first look-up fills the table, which a signal handler could not do.
    callbacks.getPassNameForClassName("VerifierPass");
    callbacks.registerBeforeNonSkippedPassCallback(enter);
    callbacks.registerAfterPassCallback([](StringRef, const Any &, const PreservedAnalyses &) { depth--; });
    callbacks.registerAfterPassInvalidatedCallback([](StringRef, const PreservedAnalyses &) { depth--; });
}

void ext_running_pass(ExtRunningPass *running) {
    running->pass[0] = running->function[0] = '\0';
    if (depth > 0) {
        const Frame &frame = frames[std::min(depth, frames.size()) - 1];
        copyInto(running->function, frame.function);
        const StringRef name = passNames->getPassNameForClassName(frame.passClass);
        copyInto(running->pass, name.empty() ? frame.passClass : name);
        return;
    }
    const auto *entry = static_cast<const PrettyStackTraceEntry *>(SavePrettyStackState());
    while (entry && !readLegacyEntry(*entry, *running))
        entry = entry->getNextEntry();
}

bool ext_is_generating_code(void) {
    for (const auto *entry = static_cast<const PrettyStackTraceEntry *>(SavePrettyStackState());
         entry && !depth; entry = entry->getNextEntry()) {
        SmallString<8192> text;
        raw_svector_ostream stream(text);
        entry->print(stream);
        StringRef rest = text;
        if (rest.consume_front("Running pass '") || rest.consume_front("Code generation"))
            return true;
    }
    return false;
}
