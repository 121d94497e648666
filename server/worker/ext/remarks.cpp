#include "server/worker/ext/internal.hpp"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/LLVMRemarkStreamer.h>
#include <llvm/Remarks/HotnessThresholdParser.h>
#include <llvm/Remarks/RemarkStreamer.h>
#include <llvm/Support/ToolOutputFile.h>

using namespace llvm;

namespace {

using RemarkFile = decltype(setupLLVMOptimizationRemarks(std::declval<LLVMContext &>(), StringRef(), "", "",
                                                         false))::value_type;

RemarkFile *remarkFile;
LLVMContext *remarkContext; // the one that owns the file's streamer

} // namespace

const char *ext_context_save_remarks(LLVMContextRef reference, const ExtRemarkOptions *options) {
    LLVMContext &context = *unwrap(reference);
    auto threshold = remarks::parseHotnessThresholdOption(options->hotness_threshold);
    if (!threshold)
        return ext::messageOf(threshold.takeError());
    const StringRef name = options->output && !remarkContext ? options->output : "";
    auto file = setupLLVMOptimizationRemarks(context, name, options->filter, options->format,
                                             options->with_hotness, *threshold);
    if (!file)
        return ext::messageOf(file.takeError());
    if (remarkContext)
        context.setLLVMRemarkStreamer(
            std::make_unique<LLVMRemarkStreamer>(*remarkContext->getMainRemarkStreamer()));
    if (*file) {
        remarkFile = new RemarkFile(std::move(*file));
        remarkContext = &context;
    }
    return nullptr;
}

void ext::finishRemarks() {
    if (remarkFile)
        (*remarkFile)->keep();
    delete std::exchange(remarkFile, nullptr);
}
