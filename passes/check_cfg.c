#include "passes/call_graph.h"
#include "passes/cfg.h"
#include "passes/cfg_edit.h"
#include "passes/registry.h"

#include <fnmatch.h>

enum { FUNCTION, INSTRUCTIONS };

typedef struct {
    const Cfg *cfg;
    json_t *labels; /* by block */
} Report;

static json_t *label(const Report *report, int block) {
    return block == CFG_NONE ? json_null() : json_array_get(report->labels, block);
}

static json_t *label_list(const Report *report, CfgList blocks) {
    json_t *list = json_array();
    FOR_EACH_INDEX (block, blocks)
        json_array_append(list, label(report, block));
    return list;
}

static json_t *describe_blocks(const Report *report) {
    json_t *blocks = json_array();
    for (int i = 0; i < report->cfg->count; i++)
        json_array_append_new(blocks, json_pack("{s:O, s:o}", "name", label(report, i), "successors",
                                                label_list(report, report->cfg->blocks[i].successors)));
    return blocks;
}

/* Printing one block numbers the whole function, so the function is printed once and cut at its empty lines.
 */
static void add_text(json_t *blocks, const PassHost *host, LLVMValueRef function) {
    g_autofree char *printed = host->print_function(function);
    g_autoptr(GString) text = g_string_new(NULL);
    size_t block = 0;
    for (const char *line = printed, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (*line == ' ') {
            g_string_append_len(text, line, end + 1 - line);
        } else if (text->len && (line == end || *line == '}')) {
            json_object_set_new(json_array_get(blocks, block++), "text", json_text(text->str));
            g_string_truncate(text, 0);
        }
    }
}

static json_t *describe_back_edges(const Report *report) {
    const Cfg *cfg = report->cfg;
    json_t *edges = json_array();
    g_autofree int *last_source = cfg_new_table(cfg);
    FOR_EACH_INDEX (from, cfg->reverse_post_order)
        FOR_EACH_INDEX (to, cfg->blocks[from].successors)
            if (cfg_is_back_edge(cfg, from, to) && last_source[to] != from) {
                last_source[to] = from;
                json_array_append_new(
                    edges, json_pack("{s:O, s:O}", "from", label(report, from), "to", label(report, to)));
            }
    return edges;
}

static void append_to_member(json_t *object, const char *member, json_t *value) {
    json_array_append(json_object_get(object, member), value);
}

/* Reverse post-order meets a header before the rest of its loop, and so before its inner loops. */
static json_t *describe_loops(const Report *report) {
    const Cfg *cfg = report->cfg;
    json_t *loops = json_array();
    g_autofree int *enclosing = cfg_enclosing_loops(cfg), *depth = cfg_new_table(cfg);
    g_autofree json_t **loop_of = g_new0(json_t *, cfg->count);
    FOR_EACH_INDEX (block, cfg->reverse_post_order) {
        int header = enclosing[block];
        if (cfg_is_loop_header(cfg, block)) {
            depth[block] = header == CFG_NONE ? 1 : depth[header] + 1;
            loop_of[block] = json_pack("{s:O, s:O, s:i, s:[]}", "header", label(report, block), "parent",
                                       label(report, header), "depth", depth[block], "blocks");
            json_array_append_new(loops, loop_of[block]);
            header = block;
        }
        if (header != CFG_NONE)
            append_to_member(loop_of[header], "blocks", label(report, block));
    }
    return loops;
}

static bool enters_cycle(const Cfg *cfg, const int *cycle, int block) {
    FOR_EACH_INDEX (predecessor, cfg->blocks[block].predecessors)
        if (cfg_reachable(cfg, predecessor) && cycle[predecessor] != cycle[block] &&
            !cfg_is_back_edge(cfg, predecessor, block))
            return true;
    return false;
}

static json_t *describe_irreducible_cycles(const Report *report) {
    const Cfg *cfg = report->cfg;
    json_t *cycles = json_array();
    g_autofree int *cycle = cfg_irreducible_cycles(cfg);
    g_autofree json_t **described = g_new0(json_t *, cfg->count);
    FOR_EACH_INDEX (block, cfg->reverse_post_order) {
        if (cycle[block] == CFG_NONE)
            continue;
        if (cycle[block] == block)
            json_array_append_new(cycles, described[block] = json_pack("{s:[], s:[]}", "entries", "blocks"));
        append_to_member(described[cycle[block]], "blocks", label(report, block));
        if (enters_cycle(cfg, cycle, block))
            append_to_member(described[cycle[block]], "entries", label(report, block));
    }
    return cycles;
}

static json_t *describe_unreachable(const Report *report) {
    json_t *blocks = json_array();
    for (int i = 0; i < report->cfg->count; i++)
        if (!cfg_reachable(report->cfg, i))
            json_array_append(blocks, label(report, i));
    return blocks;
}

static json_t *describe_function(LLVMValueRef function) {
    g_autoptr(Cfg) cfg = cfg_new(function);
    g_auto(GStrv) names = cfg_block_labels(function);
    g_autoptr(json_t) labels = json_array();
    for (char **name = names; *name; name++)
        json_array_append_new(labels, json_text(*name));

    const Report report = {cfg, labels};
    json_t *entry = json_object();
    g_autofree char *name = call_graph_name_of(function);
    json_object_set_new(entry, "function", json_text(name));
    json_object_set_new(entry, "blocks", describe_blocks(&report));
    json_object_set_new(entry, "reverse_post_order", label_list(&report, cfg->reverse_post_order));
    json_object_set_new(entry, "back_edges", describe_back_edges(&report));
    json_object_set_new(entry, "loops", describe_loops(&report));
    json_object_set_new(entry, "irreducible_cycles", describe_irreducible_cycles(&report));
    json_object_set_new(entry, "unreachable", describe_unreachable(&report));
    return entry;
}

static bool check_cfg(const PassRun *run, LLVMValueRef function) {
    if (!json_object_get(run->host->reports, "cfg"))
        json_object_set_new(run->host->reports, "cfg", json_array());
    if (run->arguments[FUNCTION] && fnmatch(run->arguments[FUNCTION], ir_name(function), 0) != 0)
        return false;
    g_autoptr(json_t) entry = describe_function(function);
    if (run->arguments[INSTRUCTIONS])
        add_text(json_object_get(entry, "blocks"), run->host, function);
    append_to_member(run->host->reports, "cfg", entry);
    return false;
}

const Pass check_cfg_pass = {
    .name = "check-cfg",
    .summary =
        "Reports block order, back edges, loops, irreducible cycles and unreachable blocks in reports.cfg",
    .parameters = {[FUNCTION] = {"function", "GLOB", false}, [INSTRUCTIONS] = {"instructions", NULL, false}},
    .run_on_function = check_cfg,
};
