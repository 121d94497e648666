// The ways in which opt writes a module.
#include "server/worker/drivers/pipeline.hpp"

#include <llvm/Bitcode/BitcodeWriterPass.h>
#include <llvm/Transforms/IPO/ThinLTOBitcodeWriter.h>
#if !HAS_IR_PRINTER_LIBRARY
#include <llvm/IR/IRPrintingPasses.h>
#else
#include <llvm/IRPrinter/IRPrintingPasses.h>
#endif

using namespace llvm;

namespace {

template <typename Use>
void withWriter(ExtPipeline &pipeline, ExtWriter writer, raw_ostream &stream, Use use) {
    const ExtToolFlags &flags = pipeline.flags;
    if (writer == EXT_WRITE_TEXT)
#if !HAS_IR_PRINTER_LIBRARY
        use(PrintModulePass(stream, "", flags.preserve_ll_uselistorder));
#else
        use(PrintModulePass(stream, "", flags.preserve_ll_uselistorder, flags.module_summary));
#endif
    else if (writer == EXT_WRITE_BITCODE && flags.thinlto_bc)
#if THIN_WRITER_KEEPS_USE_ORDER
        use(ThinLTOBitcodeWriterPass(stream, ext::createFile(flags.thin_link_file),
                                     flags.preserve_bc_uselistorder));
#else
        use(ThinLTOBitcodeWriterPass(stream, ext::createFile(flags.thin_link_file)));
#endif
    else if (writer == EXT_WRITE_BITCODE)
        use(BitcodeWriterPass(stream, flags.preserve_bc_uselistorder, flags.module_summary,
                              flags.module_hash));
}

} // namespace

void ext_pipeline_add_writer(ExtPipeline *pipeline, ExtWriter writer) {
    withWriter(*pipeline, writer, pipeline->stream,
               [&](auto pass) { pipeline->passes.addPass(std::move(pass)); });
}

ExtBytes ext_pipeline_write(ExtPipeline *pipeline, ExtWriter writer) {
    std::string &output = pipeline->written;
    output.clear();
    raw_string_ostream stream(output);
    stream.SetBufferSize(1 << 16);
    withWriter(*pipeline, writer, stream,
               [&](auto pass) { pass.run(pipeline->module, pipeline->moduleAnalyses); });
    stream.flush();
    return {output.data(), output.size()};
}
