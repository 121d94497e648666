#include "server/worker/gpu/waves.h"

#include "passes/ir.h"
#include "server/worker/gpu/features.h"
#include "server/worker/report/events.h"

enum { NARROW = 32, WIDE = 64, FIRST_WITH_NARROW = 10000, FIRST_WITHOUT_WIDE = 12500 };

unsigned waves_named(const char *features) {
    return (features_state(features, "wavefrontsize32") == FEATURE_ON ? NARROW : 0) +
           (features_state(features, "wavefrontsize64") == FEATURE_ON ? WIDE : 0);
}

const char *waves_feature(unsigned size) {
    return size == NARROW ? "+wavefrontsize32" : "+wavefrontsize64";
}

unsigned waves_default(const char *cpu) {
    return ext_amdgpu_isa_version(cpu) < FIRST_WITH_NARROW ? WIDE : NARROW;
}

bool waves_are_possible(const char *cpu, unsigned size) {
    return size == waves_default(cpu) || (size == WIDE && ext_amdgpu_isa_version(cpu) < FIRST_WITHOUT_WIDE);
}

static unsigned size_with(const char *own_features, const char *cpu, const char *options) {
    g_autoptr(GString) features = g_string_new(own_features);
    features_append(features, options);
    unsigned named = waves_named(features->str);
    return named ? named : waves_default(cpu);
}

static unsigned waves_of_function(LLVMValueRef function) {
    return size_with(ir_string_attribute(function, "target-features"), ext_option_cpu(),
                     ext_option_features());
}

unsigned waves_of_module(LLVMModuleRef module) {
    unsigned size = 0;
    FOR_EACH_FUNCTION (function, module) {
        unsigned own = LLVMIsDeclaration(function) ? size : waves_of_function(function);
        if (size && own != size)
            return 0;
        size = own;
    }
    return size ? size : size_with(NULL, ext_option_cpu(), ext_option_features());
}

void waves_check(LLVMModuleRef module) {
    const char *cpu = ext_option_cpu();
    unsigned asked = waves_named(ext_option_features());
    if (asked == NARROW + WIDE)
        events_refuse(problem_in_field("invalid_value", "features", "the features name two wave sizes"));
    if (asked && !waves_are_possible(cpu, asked))
        events_refuse(
            problem_in_field("invalid_value", "features", "%s has no waves of %u lanes", cpu, asked));
    FOR_EACH_FUNCTION (function, module) {
        if (LLVMIsDeclaration(function))
            continue;
        unsigned size = waves_of_function(function);
        if (asked && size != asked)
            events_refuse(problem_with_hint(
                problem_in_field(
                    "cpu_mismatch", "features",
                    "the features ask for waves of %u lanes, but the function '%s' is compiled for %u", asked,
                    ir_name(function), size - asked),
                g_strdup("if its code does not depend on the wave size, set retarget")));
        if (!waves_are_possible(cpu, size))
            events_end_in_error(NULL,
                                "the features of the function '%s' name a wave size that %s does not have",
                                ir_name(function), cpu);
    }
}
