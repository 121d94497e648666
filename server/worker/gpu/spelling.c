#include "server/worker/gpu/spelling.h"

#include "passes/llvm_features.h"
#include "server/worker/gpu/makers.h"
#include "server/worker/report/events.h"
#include "support/nearest.h"

enum { MOST_SLIPS = 2 };

static void collect(void *names, const char *name) {
    g_ptr_array_add(names, g_strdup(name));
}

static bool names_gpu(const char *name) {
    return g_regex_match_simple("^(gfx|sm_?|compute_?)[0-9]", name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* The letters and digits of a name from its first digit on, such as "90a". */
static char *model_of(const char *name) {
    GString *model = g_string_new(NULL);
    for (const char *c = name + strcspn(name, G_CSET_DIGITS); *c; c++)
        if (g_ascii_isalnum(*c))
            g_string_append_c(model, g_ascii_tolower(*c));
    return g_string_free(model, false);
}

static bool is_same_gpu(const char *typed, const char *known) {
    g_autofree char *typed_model = model_of(typed), *known_model = model_of(known);
    Nearest nearest = {.typed = typed};
    nearest_consider(&nearest, known);
    bool has_known_form = names_gpu(known) && (names_gpu(typed) || g_ascii_isdigit(*typed));
    return g_str_equal(typed_model, known_model) &&
           (has_known_form || nearest.distance <= (*known_model ? MOST_SLIPS : 1));
}

char *spelling_hint_for_gpu(LLVMTargetRef target, const char *triple, const char *cpu) {
    if (!device_kind(triple))
        return names_gpu(cpu) ? g_strdup("that is a GPU, and needs a triple for NVPTX or AMDGPU") : NULL;
    g_autofree char *processor = g_strndup(cpu, strcspn(cpu, ":"));
    const char *settings = cpu + strlen(processor);
    bool is_amd = device_kind(triple) == DEVICE_AMDGPU;
    if (names_gpu(cpu) && is_amd != (g_ascii_tolower(*cpu) == 'g'))
        return g_strdup_printf("that is a GPU of %s, and the module is for %s", is_amd ? "NVIDIA" : "AMD",
                               is_amd ? "AMD's" : "NVIDIA's");
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
    ext_target_each_cpu(target, triple, collect, known);
    for (guint i = 0; i < known->len; i++)
        if (is_same_gpu(processor, known->pdata[i]))
            return g_strdup_printf("did you mean '%s%s'?", (char *)known->pdata[i], is_amd ? settings : "");
    return g_strdup("/v1/info lists the GPUs of each LLVM; a new GPU needs a new LLVM");
}

static char *hint_for_feature(const GPtrArray *known, const char *item) {
    Nearest nearest = {.typed = item + 1};
    for (guint i = 0; i < known->len; i++)
        nearest_consider(&nearest, known->pdata[i]);
    if (!nearest.best || (names_gpu(nearest.best) && !is_same_gpu(item + 1, nearest.best)))
        return NULL;
    return g_strdup_printf("did you mean '%c%s'?", *item, nearest.best);
}

void spelling_check_features(const char *triple, const char *field) {
    const char *features = ext_option_features(), *error = NULL;
    LLVMTargetRef target = *features ? ext_target_find(NULL, &triple, &error) : NULL;
    if (!target)
        return;
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
    ext_target_each_feature(target, triple, collect, known);
    g_auto(GStrv) items = g_strsplit(features, ",", -1);
    for (char **item = items; *item; item++)
        if (**item && !g_ptr_array_find_with_equal_func(known, *item + 1, g_str_equal, NULL))
            events_refuse(problem_with_hint(problem_in_field("invalid_value", field,
                                                             "LLVM %d knows no feature '%s' for %s",
                                                             LLVM_VERSION_MAJOR, *item + 1, triple),
                                            hint_for_feature(known, *item)));
}
