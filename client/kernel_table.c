#include "client/kernel_table.h"

#include "client/terminal.h"

const KernelColumn kernel_columns_of_amd[] = {
    {"SGPRs", "sgprs"},
    {"VGPRs", "vgprs"},
    {"AGPRs", "agprs"},
    {"LDS bytes", "lds_bytes"},
    {"Scratch bytes", "scratch_bytes"},
    {"SGPR spills", "sgpr_spills"},
    {"VGPR spills", "vgpr_spills"},
    {"Occupancy", "occupancy"},
    {0},
};

const KernelColumn kernel_columns_of_nvidia[] = {
    {"Registers", "registers"},
    {"Shared bytes", "shared_bytes"},
    {"Stack bytes", "stack_bytes"},
    {"Spill store bytes", "spill_store_bytes"},
    {"Spill load bytes", "spill_load_bytes"},
    {0},
};

/* 0 unless they are a fat binary's. */
static int width_of_gpus(const json_t *kernels) {
    size_t width = 0;
    for (size_t row = 0; row < json_array_size(kernels); row++)
        width = MAX(width, strlen(json_text_or_empty(json_array_get(kernels, row), "cpu")));
    return (int)width;
}

static void print_heading(FILE *stream, const KernelColumn *columns, int gpu_width) {
    if (gpu_width)
        terminal_print_styled(stream, STYLE_BOLD, "%-*s  ", gpu_width, "GPU");
    for (const KernelColumn *column = columns; column->heading; column++)
        terminal_print_styled(stream, STYLE_BOLD, "%s  ", column->heading);
    terminal_print_styled(stream, STYLE_BOLD, "Kernel\n");
}

/* The name comes last, since a mangled one can be longer than the screen. */
void kernel_table_print(FILE *stream, const json_t *kernels) {
    const KernelColumn *columns = NULL;
    int gpu_width = width_of_gpus(kernels);
    for (size_t row = 0; row < json_array_size(kernels); row++) {
        const json_t *kernel = json_array_get(kernels, row),
                     *resources = json_object_get(kernel, "resources");
        const char *name = json_get_text(kernel, "name");
        if (!resources || !name)
            continue;
        if (!columns) {
            columns =
                json_object_get(resources, "registers") ? kernel_columns_of_nvidia : kernel_columns_of_amd;
            print_heading(stream, columns, gpu_width);
        }
        if (gpu_width)
            terminal_print(stream, "%-*s  ", gpu_width, json_text_or_empty(kernel, "cpu"));
        for (const KernelColumn *column = columns; column->heading; column++) {
            const json_t *value = json_object_get(resources, column->member);
            g_autofree char *cell = json_is_integer(value) ? json_to_text(value) : g_strdup("-");
            terminal_print(stream, "%*s  ", (int)strlen(column->heading), cell);
        }
        terminal_print(stream, "%s\n", name);
    }
}
