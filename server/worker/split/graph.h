/* A module's globals and their uses of each other, with what the cut decides about each. Like all in a job,
 * none of it is freed. */
#pragma once

#include "server/worker/ext/pieces.h"

#include <glib.h>

typedef struct Node Node;

typedef struct {
    Node *to;
    unsigned calls;
    bool takes_address;
} Edge;

typedef enum {
    ROLE_DECLARED, /* the module has no definition that a part needs */
    ROLE_OWNED,    /* one part defines it, and the others declare it */
    ROLE_SHARED,   /* the same, but they get its definition to look at: available_externally */
    ROLE_CLONED,   /* one part defines it, and each other has an internal copy */
    ROLE_COPIED,   /* every part that uses it has a definition of its own */
} Role;

struct Node {
    LLVMValueRef value;
    const char *name;
    LLVMLinkage linkage; /* in the input */
    bool is_function, is_variable, is_defined;
    bool is_copied_string;
    GArray *edges;         /* of Edge, in the order of first use */
    unsigned size;         /* of a function's own body */
    const char *used_list; /* llvm.used or llvm.compiler.used, if one holds it */

    /* Globals that must lie in one object have one leader. */
    Node *leader;
    bool is_bound, is_in_order; /* the second: its place among such others matters, as for constructors */

    /* These count only the uses by globals that are live. */
    bool is_live, has_address_taken;
    unsigned calls, users;
    Node *first_user; /* by name */

    Role role;
    unsigned weight;  /* the size with all that would be inlined */
    const char *home; /* the name of the part that owns it */

    ExtPiece *piece;
    unsigned stamp, note; /* for whichever walk is under way */
};

typedef struct {
    LLVMModuleRef module;
    GPtrArray *nodes;     /* in the module's order */
    GPtrArray *live;      /* by name, once graph_count_uses has run */
    const char *obstacle; /* the first reason that the survey found not to cut; or NULL */
} Graph;

#define FOR_EACH_NODE(node, list)                                                                            \
    for (Node **node##_at = (Node **)(list)->pdata, *node;                                                   \
         node##_at < (Node **)(list)->pdata + (list)->len && (node = *node##_at); node##_at++)
#define FOR_EACH_EDGE(edge, node)                                                                            \
    for (Edge *edge = (Edge *)(node)->edges->data;                                                           \
         edge && edge < (Edge *)(node)->edges->data + (node)->edges->len; edge++)

/* It takes llvm.used and the like out of the module. */
Graph graph_survey(LLVMModuleRef module);

/* Unless the module is to be optimised, all its definitions are live. */
void graph_find_live(Graph *graph, bool optimises);

/* It sorts by name, so call it again after a renaming. */
void graph_count_uses(Graph *graph);

/* A number that no node's `stamp` has yet. */
unsigned graph_new_stamp(void);

Node *node_leader(Node *node);
bool node_is_local(const Node *node);
bool node_is_link_once(const Node *node);

/* Whether the whole module's object would lack it, if nothing used it. */
bool node_is_discardable(const Node *node);
