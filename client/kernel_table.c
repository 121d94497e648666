#include "client/kernel_table.h"

#include "client/terminal.h"

static const struct {
    const char *heading, *member;
} columns[] = {
    {"SGPRs", "sgprs"},
    {"VGPRs", "vgprs"},
    {"AGPRs", "agprs"},
    {"LDS bytes", "lds_bytes"},
    {"Scratch bytes", "scratch_bytes"},
    {"SGPR spills", "sgpr_spills"},
    {"VGPR spills", "vgpr_spills"},
    {"Occupancy", "occupancy"},
};

/* The name comes last, since a mangled one can be longer than the screen. */
void kernel_table_print(FILE *stream, const json_t *kernels) {
    bool has_heading = false;
    for (size_t row = 0; row < json_array_size(kernels); row++) {
        const json_t *kernel = json_array_get(kernels, row),
                     *resources = json_object_get(kernel, "resources");
        const char *name = json_get_text(kernel, "name");
        if (!resources || !name)
            continue;
        for (size_t i = 0; !has_heading && i < G_N_ELEMENTS(columns); i++)
            terminal_print_styled(stream, STYLE_BOLD, "%s  ", columns[i].heading);
        if (!has_heading)
            terminal_print_styled(stream, STYLE_BOLD, "Kernel\n");
        has_heading = true;
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            const json_t *value = json_object_get(resources, columns[i].member);
            g_autofree char *cell = json_is_integer(value) ? json_to_text(value) : g_strdup("-");
            terminal_print(stream, "%*s  ", (int)strlen(columns[i].heading), cell);
        }
        terminal_print(stream, "%s\n", name);
    }
}
