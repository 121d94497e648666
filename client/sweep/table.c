#include "client/sweep/table.h"

#include "client/kernel_table.h"
#include "client/sweep/axes.h"
#include "client/terminal.h"

typedef enum { BY_REGISTERS, BY_SPILLS, BY_OCCUPANCY, BY_SIZE, BY_VARIANT } Order;
const char *const table_orders[] = {"registers", "spills", "occupancy", "size", NULL};

/* The figures that are added up for each order, and the one that breaks a tie. */
static const struct {
    const char *summed[5], *then;
} sort_keys[] = {
    [BY_REGISTERS] = {{"vgprs", "registers"}, "sgprs"},
    [BY_SPILLS] = {{"sgpr_spills", "vgpr_spills", "spill_store_bytes", "spill_load_bytes"}, NULL},
    [BY_OCCUPANCY] = {{"occupancy"}, NULL},
    [BY_SIZE] = {{"size"}, NULL},
    [BY_VARIANT] = {{NULL}, NULL},
};

typedef struct {
    size_t variant;
    json_t *facts; /* the kernel's resources, with "size", "status" and "kernel" */
} Row;

struct Table {
    const GPtrArray *axes;
    Order order;
    GArray *rows;
};

typedef struct {
    const char *heading, *member; /* an axis has no member */
    bool is_number;
    size_t width;
} Column;

static void clear_row(void *row) {
    json_decref(((Row *)row)->facts);
}

Table *table_new(const GPtrArray *axes, const char *order) {
    Table *table = g_new(Table, 1);
    *table = (Table){.axes = axes, .rows = g_array_new(false, false, sizeof(Row))};
    g_array_set_clear_func(table->rows, clear_row);
    while (table->order < BY_VARIANT && g_strcmp0(table_orders[table->order], order) != 0)
        table->order++;
    return table;
}

void table_free(Table *table) {
    g_array_unref(table->rows);
    g_free(table);
}

void table_add(Table *table, size_t variant, const json_t *result, const json_t *kernel) {
    Row row = {variant,
               json_pack("{ss sO* sO*}", "status", result ? json_text_or_empty(result, "status") : "refused",
                         "size", json_object_get(json_object_get(result, "output"), "size"), "kernel",
                         json_object_get(kernel, "name"))};
    json_object_update_missing(row.facts, json_object_get(kernel, "resources"));
    g_array_append_val(table->rows, row);
}

/* ---- Sorting ---- */

/* Less is better, and what is not known comes last. */
static double cost_of(const Row *row, const char *const *members) {
    double sum = 0;
    bool is_known = false;
    for (; *members; members++) {
        const json_t *figure = json_object_get(row->facts, *members);
        is_known |= json_is_number(figure);
        sum += json_number_value(figure) * (g_str_equal(*members, "occupancy") ? -1 : 1);
    }
    return is_known ? sum : G_MAXDOUBLE;
}

static int compare_costs(const Row *a, const Row *b, const char *const *members) {
    double first = cost_of(a, members), second = cost_of(b, members);
    return (first > second) - (first < second);
}

/* GLib's sort is stable, so the kernels of one variant keep the module's order. */
static int compare_rows(const void *first, const void *second, void *data) {
    const Row *a = first, *b = second;
    Order order = ((const Table *)data)->order;
    int sign = compare_costs(a, b, sort_keys[order].summed);
    sign = sign ? sign : compare_costs(a, b, (const char *[]){sort_keys[order].then, NULL});
    return sign ? sign : (a->variant > b->variant) - (a->variant < b->variant);
}

/* ---- Printing ---- */

static bool tells_something(const Table *table, const char *member) {
    for (guint i = 0; i < table->rows->len; i++) {
        const json_t *fact = json_object_get(g_array_index(table->rows, Row, i).facts, member);
        if (fact && !(g_str_equal(member, "status") && g_strcmp0(json_string_value(fact), "ok") == 0))
            return true;
    }
    return false;
}

/* A program finds a column by its member's name, and always has the last three. */
static GArray *choose_columns(const Table *table, bool as_csv) {
    static const Column last[] = {
        {"Size", "size", true, 0}, {"Status", "status", false, 0}, {"Kernel", "kernel", false, 0}};
    GArray *columns = g_array_new(false, false, sizeof(Column));
    for (guint i = 0; i < table->axes->len; i++)
        g_array_append_vals(columns, &(Column){.heading = ((Axis *)table->axes->pdata[i])->name}, 1);
    const KernelColumn *const makers[] = {kernel_columns_of_amd, kernel_columns_of_nvidia};
    for (size_t i = 0; i < G_N_ELEMENTS(makers); i++)
        for (const KernelColumn *resource = makers[i]; resource->member; resource++)
            if (tells_something(table, resource->member))
                g_array_append_vals(columns, &(Column){resource->heading, resource->member, true, 0}, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(last); i++)
        if (as_csv || tells_something(table, last[i].member))
            g_array_append_val(columns, last[i]);
    return columns;
}

/* Line 0 has the headings. */
static char *cell_at(const Table *table, const GArray *columns, guint line, guint place, bool as_csv) {
    const Column *column = &g_array_index(columns, Column, place);
    if (!line)
        return g_strdup(as_csv && column->member ? column->member : column->heading);
    const Row *row = &g_array_index(table->rows, Row, line - 1);
    const json_t *fact = column->member ? json_object_get(row->facts, column->member) : NULL;
    if (json_is_number(fact))
        return json_to_text(fact);
    const char *text =
        column->member ? json_string_value(fact) : axes_value(table->axes, row->variant, place);
    return g_strdup(text && *text ? text : as_csv ? "" : "-");
}

/* A spreadsheet would take some first characters for the start of a formula. */
static void append_csv_cell(GString *line, const char *text) {
    g_autoptr(GString) cell = g_string_new(*text && strchr("=+-@\t\r", *text) ? "'" : "");
    g_string_append(cell, text);
    const char *quote = strpbrk(text, "\",\r\n") ? "\"" : "";
    g_string_replace(cell, "\"", "\"\"", 0);
    g_string_append_printf(line, "%s%s%s", quote, cell->str, quote);
}

static void print_csv(const Table *table, const GArray *columns) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint line = 0; line <= table->rows->len; line++)
        for (guint place = 0; place < columns->len; place++) {
            g_autofree char *cell = cell_at(table, columns, line, place, true);
            append_csv_cell(text, cell);
            g_string_append_c(text, place + 1 < columns->len ? ',' : '\n');
        }
    terminal_write_data(text->str, text->len);
}

static size_t width_of(const char *text) {
    size_t width = 0;
    for (size_t left = strlen(text); left;) {
        Glyph glyph = terminal_glyph(text, left);
        width += glyph.width;
        text += glyph.size;
        left -= glyph.size;
    }
    return width;
}

static void print_aligned(const Table *table, GArray *columns) {
    for (guint line = 0; line <= table->rows->len; line++)
        for (guint place = 0; place < columns->len; place++) {
            g_autofree char *cell = cell_at(table, columns, line, place, false);
            Column *column = &g_array_index(columns, Column, place);
            column->width = MAX(column->width, width_of(cell));
        }
    for (guint line = 0; line <= table->rows->len; line++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (guint place = 0; place < columns->len; place++) {
            g_autofree char *cell = g_strdelimit(cell_at(table, columns, line, place, false), "\n", ' ');
            const Column *column = &g_array_index(columns, Column, place);
            int gap = (int)(column->width - MIN(column->width, width_of(cell)));
            g_string_append_printf(text, "%*s%s%*s  ", column->is_number ? gap : 0, "", cell,
                                   column->is_number ? 0 : gap, "");
        }
        if (line)
            terminal_print(stdout, "%s\n", g_strchomp(text->str));
        else
            terminal_print_styled(stdout, STYLE_BOLD, "%s\n", g_strchomp(text->str));
    }
}

void table_print(Table *table, bool as_csv) {
    g_array_sort_with_data(table->rows, compare_rows, table);
    g_autoptr(GArray) columns = choose_columns(table, as_csv);
    if (as_csv)
        print_csv(table, columns);
    else if (table->rows->len)
        print_aligned(table, columns);
}
