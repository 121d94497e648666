/* A snapshot of a function's control flow, with blocks as indices in layout order and the entry as 0.
 * It goes stale when a terminator or the list of blocks changes. The Cfg owns all its arrays. */
#pragma once

#include "passes/ir.h"

enum { CFG_NONE = -1 };

typedef struct {
    int *items;
    int count;
} CfgList;

#define FOR_EACH_INDEX(index, list)                                                                          \
    for (int index##_at = 0, index; index##_at < (list).count && (index = (list).items[index##_at], true);   \
         index##_at++)

typedef struct {
    LLVMBasicBlockRef ref;
    CfgList successors, predecessors; /* one item for each edge, so a switch may repeat a block */

    int preorder; /* CFG_NONE if the entry does not reach the block; then the rest means nothing */
    int search_parent, dominator;
    int tree_position, tree_size; /* the dominator subtree, as a range of Cfg.tree_order */
} CfgBlock;

typedef struct {
    CfgBlock *blocks;
    int count;
    CfgList preorder, reverse_post_order, tree_order; /* of the reachable blocks */
    GHashTable *indices;
    int *edges;
} Cfg;

Cfg *cfg_new(LLVMValueRef function);
void cfg_free(Cfg *cfg);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cfg, cfg_free)

int cfg_index(const Cfg *cfg, LLVMBasicBlockRef block);

/* An array with CFG_NONE for each block. Free it with g_free. */
int *cfg_new_table(const Cfg *cfg);

static inline bool cfg_reachable(const Cfg *cfg, int block) {
    return cfg->blocks[block].preorder != CFG_NONE;
}

/* ---- Dominators (cfg_dominators.c) ---- */

/* Fills in the dominator tree. cfg_new calls it. */
void cfg_find_dominators(Cfg *cfg);

/* A reachable block dominates itself. False if either is unreachable. */
bool cfg_dominates(const Cfg *cfg, int above, int below);

/* For each block, whether it is in the iterated dominance frontier of `sources`. Free it with g_free. */
bool *cfg_iterated_frontier(const Cfg *cfg, CfgList sources);

/* ---- Cycles (cfg_cycles.c). These return a table as cfg_new_table does. ---- */

/* A back edge leads to a block that dominates its source. Block order has no say in it. */
static inline bool cfg_is_back_edge(const Cfg *cfg, int from, int to) {
    return cfg_dominates(cfg, to, from);
}

bool cfg_is_loop_header(const Cfg *cfg, int block);

/* The header of the innermost natural loop around each block. For a header, that of the parent loop. */
int *cfg_enclosing_loops(const Cfg *cfg);

/* Names each block that is still on a cycle without the back edges by that cycle's first block in reverse
 * post-order. The graph is reducible if there is none. */
int *cfg_irreducible_cycles(const Cfg *cfg);
