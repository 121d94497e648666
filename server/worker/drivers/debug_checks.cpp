// opt's checks that passes keep debug info: of info that it makes up (debugify), or of the module's own.
#include "server/worker/drivers/pipeline.hpp"

using namespace llvm;

namespace {

[[maybe_unused]] StringRef reportName(const ExtToolFlags &flags) {
    return flags.debug_info_export ? flags.debug_info_export : "";
}

} // namespace

void ext::checkDebugInfoOfEachPass(ExtPipeline &pipeline) {
    const ExtToolFlags &flags = pipeline.flags;
    if (!flags.debugify_each && !flags.checks_debug_info_each)
        return;
#if OPT_CHECKS_ORIGINAL_DEBUG_INFO
    pipeline.debugify.setDIStatsMap(pipeline.debugifyStatistics);
    pipeline.debugify.setDebugInfoBeforePass(pipeline.debugInfoBefore);
    pipeline.debugify.setOrigDIVerifyBugsReportFilePath(reportName(flags));
    pipeline.debugify.setDebugifyMode(flags.debugify_each ? DebugifyMode::SyntheticDebugInfo
                                                          : DebugifyMode::OriginalDebugInfo);
#endif
#if !INSTRUMENTATION_TAKES_MODULE_ANALYSES
    pipeline.debugify.registerCallbacks(pipeline.callbacks);
#else
    pipeline.debugify.registerCallbacks(pipeline.callbacks, pipeline.moduleAnalyses);
#endif
}

void ext_pipeline_start_debug_checks(ExtPipeline *pipeline) {
    if (pipeline->flags.enable_debugify && !pipeline->flags.debugify_each)
        pipeline->passes.addPass(NewPMDebugifyPass());
#if OPT_CHECKS_ORIGINAL_DEBUG_INFO
    if (pipeline->flags.checks_debug_info)
        pipeline->passes.addPass(
            NewPMDebugifyPass(DebugifyMode::OriginalDebugInfo, "", &pipeline->debugInfoBefore));
#endif
}

void ext_pipeline_end_debug_checks(ExtPipeline *pipeline) {
    if (pipeline->flags.enable_debugify && !pipeline->flags.debugify_each)
        pipeline->passes.addPass(NewPMCheckDebugifyPass());
#if OPT_CHECKS_ORIGINAL_DEBUG_INFO
    if (pipeline->flags.checks_debug_info)
        pipeline->passes.addPass(NewPMCheckDebugifyPass(false, "", nullptr, DebugifyMode::OriginalDebugInfo,
                                                        &pipeline->debugInfoBefore,
                                                        reportName(pipeline->flags)));
#endif
}
