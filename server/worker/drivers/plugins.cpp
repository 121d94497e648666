// Pass plugins, once their libraries are loaded.
#include "server/worker/drivers/codegen.hpp"
#include "server/worker/drivers/pipeline.hpp"

#if PLUGINS_HAVE_OWN_LIBRARY
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

using namespace llvm;

struct ExtPlugin : PassPlugin {
    explicit ExtPlugin(const PassPlugin &loaded) : PassPlugin(loaded) {}
    PassBuilder *trialBuilder = nullptr;
};

namespace {

std::vector<ExtPlugin *> &allPlugins() {
    static auto *const plugins = new std::vector<ExtPlugin *>;
    return *plugins;
}

// The builder is never destroyed, as it may hold whatever a plugin gave it.
PassBuilder *newTrialBuilder(const ExtPlugin *plugin) {
    auto *builder = new PassBuilder(nullptr, PipelineTuningOptions(), {}, new PassInstrumentationCallbacks);
    if (plugin)
        plugin->registerPassBuilderCallbacks(*builder);
    return builder;
}

} // namespace

ExtPlugin *ext_plugin_add(const char *path, const char **fault) {
    Expected<PassPlugin> loaded = PassPlugin::Load(path);
    *fault = ext::messageOf(loaded.takeError());
    return *fault ? nullptr : allPlugins().emplace_back(new ExtPlugin(*loaded));
}

const char *ext_plugin_name(const ExtPlugin *plugin) {
    return ext::keep(plugin->getPluginName());
}

const char *ext_plugin_version(const ExtPlugin *plugin) {
    return ext::keep(plugin->getPluginVersion());
}

const char *ext_plugin_expand(ExtPlugin *plugin, const char *text) {
    static PassBuilder *plainBuilder;
    PassBuilder *&builder = plugin ? plugin->trialBuilder : plainBuilder;
    if (!builder)
        builder = newTrialBuilder(plugin);
    ModulePassManager passes;
    PassInstrumentationCallbacks noNames;
    return errorToBool(builder->parsePassPipeline(passes, text)) ? nullptr
                                                                 : ext::pipelineText(passes, noNames);
}

void ext::registerPlugins(PassBuilder &builder) {
    for (const ExtPlugin *plugin : allPlugins())
        plugin->registerPassBuilderCallbacks(builder);
}

void ext_pipeline_add_plugins(ExtPipeline *pipeline) {
    ext::registerPlugins(*pipeline->builder);
}

void ext_pipeline_name_class(ExtPipeline *pipeline, const char *pass_class, const char *name) {
    pipeline->callbacks.addClassToPassName(ext::keep(pass_class), ext::keep(name));
}

void ext_pipeline_destroy_passes(ExtPipeline *pipeline) {
    pipeline->passes = ModulePassManager();
}

bool ext_plugins_generate_code([[maybe_unused]] const ExtCodegenOrder *order,
                               [[maybe_unused]] ExtBytes *output) {
#if LLC_LOADS_PLUGINS
    SmallString<0> written;
    raw_svector_ostream stream(written);
    const auto type =
        order->type == LLVMObjectFile ? CodeGenFileType::ObjectFile : CodeGenFileType::AssemblyFile;
    for (const ExtPlugin *plugin : allPlugins())
        if (plugin->invokePreCodeGenCallback(*unwrap(order->module), *ext::unwrapMachine(order->machine),
                                             type, stream)) {
            *output = {ext::keep(written), written.size()};
            return true;
        }
#endif
    return false;
}
