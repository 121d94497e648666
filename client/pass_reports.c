#include "client/pass_reports.h"

#include "client/terminal.h"

#define FOR_EACH_ITEM(item, object, member)                                                                  \
    for (size_t item##_index = 0; ((item) = json_array_get(json_object_get(object, member), item##_index));  \
         item##_index++)

/* A text, a number, or a list of those. */
static char *text_of(const json_t *value) {
    if (json_is_string(value))
        return g_strdup(json_string_value(value));
    GString *text = g_string_new(NULL);
    size_t count = json_is_array(value) ? json_array_size(value) : value != NULL;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
        g_autofree char *other = json_is_string(item) ? NULL : json_to_text(item);
        g_string_append_printf(text, "%s%s", i ? ", " : "", other ? other : json_string_value(item));
    }
    return g_string_free(text, false);
}

static void print_fact(FILE *stream, const json_t *object, const char *member) {
    g_autofree char *label = g_strdelimit(g_strdup(member), "_", ' ');
    g_autofree char *text = text_of(json_object_get(object, member));
    if (*text)
        terminal_print(stream, "  %s: %s\n", label, text);
}

static void print_block(FILE *stream, const json_t *block) {
    g_autofree char *successors = text_of(json_object_get(block, "successors"));
    terminal_print(stream, "  block %s%s%s\n", json_text_or_empty(block, "name"), *successors ? " -> " : "",
                   successors);
    g_auto(GStrv) lines = g_strsplit(json_text_or_empty(block, "text"), "\n", -1);
    for (char **line = lines; *line; line++)
        if (*g_strstrip(*line))
            terminal_print(stream, "    %s\n", *line);
}

static void print_loop(FILE *stream, const json_t *loop) {
    g_autofree char *blocks = text_of(json_object_get(loop, "blocks"));
    const char *parent = json_get_text(loop, "parent");
    terminal_print(stream, "  loop at %s%s%s: %s\n", json_text_or_empty(loop, "header"),
                   parent ? ", inside " : "", parent ? parent : "", blocks);
}

static void print_cycle(FILE *stream, const json_t *cycle) {
    g_autofree char *blocks = text_of(json_object_get(cycle, "blocks"));
    g_autofree char *entries = text_of(json_object_get(cycle, "entries"));
    terminal_print(stream, "  irreducible cycle: %s; entered at %s\n", blocks, entries);
}

static void print_cfg(FILE *stream, const char *place, const json_t *cfg) {
    terminal_print_styled(stream, STYLE_BOLD, "%s: control flow of '%s'\n", place,
                          json_text_or_empty(cfg, "function"));
    const json_t *item;
    FOR_EACH_ITEM (item, cfg, "blocks")
        print_block(stream, item);
    print_fact(stream, cfg, "reverse_post_order");
    FOR_EACH_ITEM (item, cfg, "back_edges")
        terminal_print(stream, "  back edge: %s -> %s\n", json_text_or_empty(item, "from"),
                       json_text_or_empty(item, "to"));
    FOR_EACH_ITEM (item, cfg, "loops")
        print_loop(stream, item);
    FOR_EACH_ITEM (item, cfg, "irreducible_cycles")
        print_cycle(stream, item);
    print_fact(stream, cfg, "unreachable");
}

static void print_kernel(FILE *stream, const char *place, const json_t *kernel) {
    static const char *const facts[] = {"reaches", "recursion", "indirect_calls", "undefined_callees"};
    terminal_print_styled(stream, STYLE_BOLD, "%s: kernel '%s'\n", place, json_text_or_empty(kernel, "name"));
    print_fact(stream, kernel, "marked_by");
    json_t *bounds = json_object_get(kernel, "launch_bounds");
    for (void *bound = json_object_iter(bounds); bound; bound = json_object_iter_next(bounds, bound))
        print_fact(stream, bounds, json_object_iter_key(bound));
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        print_fact(stream, kernel, facts[i]);
}

void pass_reports_print(FILE *stream, const char *place, const json_t *reports) {
    const json_t *item;
    FOR_EACH_ITEM (item, reports, "cfg")
        print_cfg(stream, place, item);
    /* The code generator lists kernels too, but only list-kernels gives this member. */
    const json_t *unreached = json_object_get(reports, "unreached_functions");
    if (!unreached)
        return;
    FOR_EACH_ITEM (item, reports, "kernels")
        print_kernel(stream, place, item);
    g_autofree char *names = text_of(unreached);
    if (!json_array_size(json_object_get(reports, "kernels")))
        terminal_print(stream, "%s: no kernels\n", place);
    else if (*names)
        terminal_print(stream, "%s: no kernel reaches: %s\n", place, names);
}
