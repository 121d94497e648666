#include "passes/cfg.h"

/* Lengauer and Tarjan's algorithm with path compression. Vertices are numbered in preorder. */
typedef struct {
    int semi, dominator;
    int ancestor, best;              /* in the forest of vertices already seen */
    int first_waiting, next_waiting; /* lists of vertices by their semidominator */
} Vertex;

/* The vertex with the least semidominator on the forest's path to `start`. `path` is scratch space. */
static int least_on_path(Vertex *vertices, int start, int *path) {
    if (vertices[start].ancestor == CFG_NONE)
        return start;
    int length = 0;
    for (int v = start; vertices[vertices[v].ancestor].ancestor != CFG_NONE; v = vertices[v].ancestor)
        path[length++] = v;
    while (length--) {
        Vertex *vertex = &vertices[path[length]];
        const Vertex *above = &vertices[vertex->ancestor];
        if (vertices[above->best].semi < vertices[vertex->best].semi)
            vertex->best = above->best;
        vertex->ancestor = above->ancestor;
    }
    return vertices[start].best;
}

static void find_immediate_dominators(Cfg *cfg) {
    int count = cfg->preorder.count;
    g_autofree Vertex *vertices = g_new0(Vertex, count);
    g_autofree int *path = g_new(int, count);
    for (int v = 0; v < count; v++)
        vertices[v] = (Vertex){.semi = v, .best = v, .ancestor = CFG_NONE, .first_waiting = CFG_NONE};

    for (int v = count - 1; v > 0; v--) {
        const CfgBlock *block = &cfg->blocks[cfg->preorder.items[v]];
        FOR_EACH_INDEX (predecessor, block->predecessors)
            if (cfg_reachable(cfg, predecessor)) {
                int least = least_on_path(vertices, cfg->blocks[predecessor].preorder, path);
                vertices[v].semi = MIN(vertices[v].semi, vertices[least].semi);
            }
        vertices[v].next_waiting = vertices[vertices[v].semi].first_waiting;
        vertices[vertices[v].semi].first_waiting = v;

        int parent = vertices[v].ancestor = cfg->blocks[block->search_parent].preorder;
        for (int w = vertices[parent].first_waiting; w != CFG_NONE; w = vertices[w].next_waiting) {
            int least = least_on_path(vertices, w, path);
            vertices[w].dominator = vertices[least].semi < vertices[w].semi ? least : parent;
        }
        vertices[parent].first_waiting = CFG_NONE;
    }
    for (int v = 1; v < count; v++) {
        if (vertices[v].dominator != vertices[v].semi)
            vertices[v].dominator = vertices[vertices[v].dominator].dominator;
        cfg->blocks[cfg->preorder.items[v]].dominator = cfg->preorder.items[vertices[v].dominator];
    }
}

/* A dominator comes before what it dominates in the search's preorder, so two sweeps lay out the tree. */
static void number_tree(Cfg *cfg) {
    int count = cfg->preorder.count;
    for (int i = count - 1; i >= 0; i--) {
        CfgBlock *block = &cfg->blocks[cfg->preorder.items[i]];
        block->tree_size++;
        if (i > 0)
            cfg->blocks[block->dominator].tree_size += block->tree_size;
    }
    g_autofree int *placed_below = g_new0(int, cfg->count);
    cfg->tree_order = (CfgList){g_new(int, count), count};
    FOR_EACH_INDEX (index, cfg->preorder) {
        CfgBlock *block = &cfg->blocks[index];
        if (block->dominator != CFG_NONE) {
            block->tree_position =
                cfg->blocks[block->dominator].tree_position + 1 + placed_below[block->dominator];
            placed_below[block->dominator] += block->tree_size;
        }
        cfg->tree_order.items[block->tree_position] = index;
    }
}

void cfg_find_dominators(Cfg *cfg) {
    find_immediate_dominators(cfg);
    number_tree(cfg);
}

bool cfg_dominates(const Cfg *cfg, int above, int below) {
    int offset = cfg->blocks[below].tree_position - cfg->blocks[above].tree_position;
    return cfg_reachable(cfg, above) && cfg_reachable(cfg, below) && offset >= 0 &&
           offset < cfg->blocks[above].tree_size;
}

/* Sreedhar and Gao's method: roots are taken from the deepest level up, so no subtree is walked twice. */
typedef struct {
    const Cfg *cfg;
    int *level, *first_root_of_level, *next_root;
    bool *queued, *walked, *frontier;
} FrontierSearch;

static void queue_root(FrontierSearch *search, int block) {
    if (search->queued[block])
        return;
    search->queued[block] = true;
    search->next_root[block] = search->first_root_of_level[search->level[block]];
    search->first_root_of_level[search->level[block]] = block;
}

static void walk_subtree(FrontierSearch *search, int root) {
    const Cfg *cfg = search->cfg;
    int end = cfg->blocks[root].tree_position + cfg->blocks[root].tree_size;
    for (int position = cfg->blocks[root].tree_position; position < end;) {
        int block = cfg->tree_order.items[position];
        if (search->walked[block]) {
            position += cfg->blocks[block].tree_size;
            continue;
        }
        search->walked[block] = true;
        position++;
        FOR_EACH_INDEX (successor, cfg->blocks[block].successors)
            if (search->level[successor] <= search->level[root]) {
                search->frontier[successor] = true;
                queue_root(search, successor);
            }
    }
}

bool *cfg_iterated_frontier(const Cfg *cfg, CfgList sources) {
    g_autofree int *level = g_new0(int, cfg->count), *first = cfg_new_table(cfg), *next = cfg_new_table(cfg);
    g_autofree bool *queued = g_new0(bool, cfg->count), *walked = g_new0(bool, cfg->count);
    FrontierSearch search = {cfg, level, first, next, queued, walked, g_new0(bool, cfg->count)};
    FOR_EACH_INDEX (block, cfg->preorder)
        level[block] = block ? level[cfg->blocks[block].dominator] + 1 : 0;
    FOR_EACH_INDEX (source, sources)
        if (cfg_reachable(cfg, source))
            queue_root(&search, source);
    for (int depth = cfg->count - 1; depth >= 0; depth--)
        while (first[depth] != CFG_NONE) {
            int root = first[depth];
            first[depth] = next[root];
            walk_subtree(&search, root);
        }
    return search.frontier;
}
