#include "passes/cfg.h"

bool cfg_is_loop_header(const Cfg *cfg, int block) {
    FOR_EACH_INDEX (predecessor, cfg->blocks[block].predecessors)
        if (cfg_is_back_edge(cfg, predecessor, block))
            return true;
    return false;
}

/* The header of the outermost loop found so far around `block`, or the block itself. */
static int outermost(int *merged_into, int block) {
    int root = block;
    while (merged_into[root] != CFG_NONE)
        root = merged_into[root];
    while (block != root) {
        int next = merged_into[block];
        merged_into[block] = root;
        block = next;
    }
    return root;
}

/* Inner loops come first, and then stand for all their blocks, so each edge is followed at most twice. */
int *cfg_enclosing_loops(const Cfg *cfg) {
    int *enclosing = cfg_new_table(cfg);
    g_autofree int *merged_into = cfg_new_table(cfg), *pending = cfg_new_table(cfg);
    for (int i = cfg->preorder.count - 1; i >= 0; i--) {
        int header = cfg->preorder.items[i], pending_count = 0;
        pending[pending_count++] = header;
        while (pending_count) {
            int block = pending[--pending_count];
            FOR_EACH_INDEX (predecessor, cfg->blocks[block].predecessors) {
                int member =
                    cfg_dominates(cfg, header, predecessor) ? outermost(merged_into, predecessor) : header;
                if (member != header) {
                    enclosing[member] = merged_into[member] = header;
                    pending[pending_count++] = member;
                }
            }
        }
    }
    return enclosing;
}

/* Kosaraju's second sweep. The search never took a back edge, so its order holds for the graph without them.
 */
int *cfg_irreducible_cycles(const Cfg *cfg) {
    int *cycle = cfg_new_table(cfg);
    g_autofree int *pending = cfg_new_table(cfg);
    g_autofree bool *seen = g_new0(bool, cfg->count);
    FOR_EACH_INDEX (first, cfg->reverse_post_order) {
        int pending_count = 0;
        if (!seen[first])
            pending[pending_count++] = first;
        seen[first] = true;
        while (pending_count) {
            int block = pending[--pending_count];
            FOR_EACH_INDEX (predecessor, cfg->blocks[block].predecessors) {
                if (seen[predecessor] || !cfg_reachable(cfg, predecessor) ||
                    cfg_is_back_edge(cfg, predecessor, block))
                    continue;
                seen[predecessor] = true;
                cycle[predecessor] = cycle[first] = first;
                pending[pending_count++] = predecessor;
            }
        }
    }
    return cycle;
}
