#include "server/compile/usage.h"

#include "server/common/lock.h"
#include "support/json.h"

/* Each row is several series that Prometheus must keep, and an admin may name any namespace. */
enum { MOST_ROWS = 5000 };

typedef struct {
    char token[LONGEST_NAMESPACE + 1], space[LONGEST_NAMESPACE + 1];
    int64_t amounts[USAGE_KINDS];
} Row;

static GMutex lock;
static GTree *rows;

static int compare_rows(const void *a, const void *b) {
    const Row *first = a, *second = b;
    int order = strcmp(first->token, second->token);
    return order ? order : strcmp(first->space, second->space);
}

/* The names in parentheses can be no token's. */
static Row *row_for(const Owner *owner, const char *space) {
    Row wanted = {0};
    g_strlcpy(wanted.token, *owner->name == '@' ? "(none)" : owner->name, sizeof wanted.token);
    g_strlcpy(wanted.space, space, sizeof wanted.space);
    rows = rows ? rows : g_tree_new(compare_rows);
    if (g_tree_nnodes(rows) >= MOST_ROWS && !g_tree_lookup(rows, &wanted))
        wanted = (Row){.token = "(other)", .space = "(other)"};
    Row *row = g_tree_lookup(rows, &wanted);
    if (!row) {
        row = g_memdup2(&wanted, sizeof wanted);
        g_tree_insert(rows, row, row);
    }
    return row;
}

void usage_add(const Owner *owner, const char *space, UsageKind kind, int64_t amount) {
    LOCK_UNTIL_RETURN(&lock);
    row_for(owner, space)->amounts[kind] += amount;
}

static json_t *row_to_json(const Row *row) {
    const int64_t *amounts = row->amounts;
    return json_pack("{ss ss sI sI sI sI sI}", "token", row->token, "namespace", row->space, "requests",
                     (json_int_t)amounts[USAGE_REQUESTS], "hits", (json_int_t)amounts[USAGE_HITS], "misses",
                     (json_int_t)amounts[USAGE_MISSES], "jobs", (json_int_t)amounts[USAGE_JOBS], "cpu_ms",
                     (json_int_t)(amounts[USAGE_CPU_US] / G_TIME_SPAN_MILLISECOND));
}

json_t *usage_to_json(const char *space) {
    LOCK_UNTIL_RETURN(&lock);
    json_t *all = json_array();
    for (GTreeNode *node = rows ? g_tree_node_first(rows) : NULL; node; node = g_tree_node_next(node)) {
        const Row *row = g_tree_node_value(node);
        if (!space || g_str_equal(space, row->space))
            json_array_append_new(all, row_to_json(row));
    }
    return all;
}
