/* Neither source has it all. The HSA metadata is what a runtime goes by, but lacks the occupancy. The remarks
 * have that and serve other systems too, but LLVM 14 has none, and 22's may be symbolic. */
#include "server/worker/gpu/resources.h"

#include "passes/ir.h"
#include "server/worker/report/events.h"

static const struct {
    const char *name, *in_metadata, *in_remarks;
} resources[] = {
    {"sgprs", ".sgpr_count", "NumSGPR"},
    {"vgprs", ".vgpr_count", "NumVGPR"},
    {"agprs", ".agpr_count", "NumAGPR"},
    {"lds_bytes", ".group_segment_fixed_size", "BytesLDS"},
    {"scratch_bytes", ".private_segment_fixed_size", "ScratchSize"},
    {"sgpr_spills", ".sgpr_spill_count", "SGPRSpill"},
    {"vgpr_spills", ".vgpr_spill_count", "VGPRSpill"},
    {"occupancy", "", "Occupancy"},
    {"wavefront_size", ".wavefront_size", ""},
};

static json_t *by_function;

static void note(const char *function, const char *key, guint64 value) {
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        if (strcmp(key, resources[i].in_metadata) != 0 && strcmp(key, resources[i].in_remarks) != 0)
            continue;
        if (!json_object_get(by_function, function))
            json_object_set_new_nocheck(by_function, function, json_object());
        json_object_set_new(json_object_get(by_function, function), resources[i].name,
                            json_integer((json_int_t)value));
    }
}

static void note_remark(const char *function, const char *key, const char *value) {
    guint64 number = 0;
    if (g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT64, &number, NULL))
        note(function, key, number);
}

static void note_metadata(void *unused G_GNUC_UNUSED, const char *kernel, const char *key, uint64_t value) {
    note(kernel, key, value);
}

void resources_watch(LLVMModuleRef module) {
    by_function = json_object();
    ext_context_watch_remarks(LLVMGetModuleContext(module), "kernel-resource-usage", note_remark);
}

/* list-kernels may have made the list already. */
static json_t *entries_by_name(const json_t *kernels) {
    json_t *entries = json_object();
    for (size_t i = 0; i < json_array_size(kernels); i++)
        json_object_set(entries, json_get_text(json_array_get(kernels, i), "name"),
                        json_array_get(kernels, i));
    return entries;
}

void resources_report(LLVMModuleRef module, ExtBytes output, bool is_object) {
    ext_amdgpu_each_fact(output, is_object, note_metadata, NULL);
    json_t *reports = events_reports();
    if (!json_object_get(reports, "kernels"))
        json_object_set_new(reports, "kernels", json_array());
    json_t *kernels = json_object_get(reports, "kernels");
    g_autoptr(json_t) entries = entries_by_name(kernels);
    FOR_EACH_FUNCTION (function, module) {
        const char *name = ir_name(function);
        unsigned convention = LLVMGetFunctionCallConv(function);
        json_t *used = json_object_get(by_function, name);
        if (!used || (convention != LLVMAMDGPUKERNELCallConv && convention != LLVMSPIRKERNELCallConv))
            continue;
        g_autoptr(json_t) valid_name = json_text(name);
        json_t *entry = json_object_get(entries, json_string_value(valid_name));
        if (!entry) {
            entry = json_pack("{sO}", "name", valid_name);
            json_array_append_new(kernels, entry);
        }
        json_object_set(entry, "resources", used);
    }
}
