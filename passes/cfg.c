#include "passes/cfg.h"

static int successor_count(LLVMBasicBlockRef block) {
    return (int)LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(block));
}

static void add_edges(Cfg *cfg) {
    size_t total = 0;
    for (int i = 0; i < cfg->count; i++)
        total += successor_count(cfg->blocks[i].ref);
    int *next = cfg->edges = g_new(int, 2 * total + 1);

    g_autofree int *incoming = g_new0(int, cfg->count);
    for (int i = 0; i < cfg->count; i++) {
        CfgBlock *block = &cfg->blocks[i];
        LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block->ref);
        block->successors = (CfgList){next, successor_count(block->ref)};
        for (int edge = 0; edge < block->successors.count; edge++) {
            *next = cfg_index(cfg, LLVMGetSuccessor(terminator, edge));
            incoming[*next++]++;
        }
    }
    for (int i = 0; i < cfg->count; i++) {
        cfg->blocks[i].predecessors.items = next;
        next += incoming[i];
    }
    for (int i = 0; i < cfg->count; i++)
        FOR_EACH_INDEX (successor, cfg->blocks[i].successors) {
            CfgList *list = &cfg->blocks[successor].predecessors;
            list->items[list->count++] = i;
        }
}

static void enter(Cfg *cfg, int block, int parent) {
    cfg->blocks[block].preorder = cfg->preorder.count;
    cfg->blocks[block].search_parent = parent;
    cfg->preorder.items[cfg->preorder.count++] = block;
}

/* Depth first, with successors in their order, as LLVM's ReversePostOrderTraversal goes. */
static void search(Cfg *cfg) {
    g_autofree int *edges_tried = g_new0(int, cfg->count);
    g_autofree int *finished = g_new(int, cfg->count);
    int finished_count = 0;
    cfg->preorder.items = g_new(int, cfg->count);
    enter(cfg, 0, CFG_NONE);
    for (int current = 0; current != CFG_NONE;) {
        const CfgBlock *block = &cfg->blocks[current];
        if (edges_tried[current] == block->successors.count) {
            finished[cfg->count - ++finished_count] = current;
            current = block->search_parent;
            continue;
        }
        int successor = block->successors.items[edges_tried[current]++];
        if (!cfg_reachable(cfg, successor)) {
            enter(cfg, successor, current);
            current = successor;
        }
    }
    cfg->reverse_post_order.items =
        g_memdup2(finished + cfg->count - finished_count, finished_count * sizeof(int));
    cfg->reverse_post_order.count = finished_count;
}

Cfg *cfg_new(LLVMValueRef function) {
    Cfg *cfg = g_new0(Cfg, 1);
    cfg->blocks = g_new(CfgBlock, LLVMCountBasicBlocks(function));
    cfg->indices = g_hash_table_new(NULL, NULL);
    FOR_EACH_BLOCK (block, function) {
        g_hash_table_insert(cfg->indices, block, GINT_TO_POINTER(cfg->count));
        cfg->blocks[cfg->count++] = (CfgBlock){.ref = block, .preorder = CFG_NONE, .dominator = CFG_NONE};
    }
    g_assert(cfg->count > 0);
    add_edges(cfg);
    search(cfg);
    cfg_find_dominators(cfg);
    return cfg;
}

void cfg_free(Cfg *cfg) {
    g_hash_table_unref(cfg->indices);
    g_free(cfg->preorder.items);
    g_free(cfg->reverse_post_order.items);
    g_free(cfg->tree_order.items);
    g_free(cfg->edges);
    g_free(cfg->blocks);
    g_free(cfg);
}

int cfg_index(const Cfg *cfg, LLVMBasicBlockRef block) {
    return GPOINTER_TO_INT(g_hash_table_lookup(cfg->indices, block));
}

int *cfg_new_table(const Cfg *cfg) {
    int *table = g_new(int, cfg->count);
    for (int i = 0; i < cfg->count; i++)
        table[i] = CFG_NONE;
    return table;
}
