#include "server/triage/pipeline_text.h"

typedef struct {
    char *name;
    guint depth;
    bool is_leaf;
} Node;

struct PipelineText {
    GArray *nodes;     /* in the order of the text */
    GPtrArray *leaves; /* their names, which the nodes own */
};

static void clear_node(void *node) {
    g_free(((Node *)node)->name);
}

/* As in LLVM, commas and parentheses divide the text even between angle brackets. */
static bool read_nodes(PipelineText *pipeline, const char *text) {
    for (guint depth = 0;; text++) {
        size_t length = strcspn(text, ",()");
        bool in_empty_adaptor = length == 0 && *text == ')' && depth > 0 && text[-1] == '(';
        if (length == 0 && !in_empty_adaptor)
            return false;
        if (length > 0) {
            if (g_ascii_isspace(*text) || g_ascii_isspace(text[length - 1]))
                return false;
            Node node = {g_strndup(text, length), depth, text[length] != '('};
            g_array_append_val(pipeline->nodes, node);
            if (node.is_leaf)
                g_ptr_array_add(pipeline->leaves, node.name);
        }
        text += length;
        if (*text == '(') {
            depth++;
            continue;
        }
        for (; *text == ')' && depth > 0; text++)
            depth--;
        if (*text != ',')
            return !*text && depth == 0;
    }
}

PipelineText *pipeline_text_parse(const char *text) {
    g_autofree char *stripped = g_strstrip(g_strdup(text));
    g_autoptr(PipelineText) pipeline = g_new(PipelineText, 1);
    *pipeline = (PipelineText){g_array_new(false, false, sizeof(Node)), g_ptr_array_new()};
    g_array_set_clear_func(pipeline->nodes, clear_node);
    return read_nodes(pipeline, stripped) ? g_steal_pointer(&pipeline) : NULL;
}

void pipeline_text_free(PipelineText *pipeline) {
    if (!pipeline)
        return;
    g_ptr_array_unref(pipeline->leaves);
    g_array_unref(pipeline->nodes);
    g_free(pipeline);
}

size_t pipeline_text_leaf_count(const PipelineText *pipeline) {
    return pipeline->leaves->len;
}

const char *pipeline_text_leaf(const PipelineText *pipeline, size_t leaf) {
    return pipeline->leaves->pdata[leaf];
}

static void append_name(GString *text, const char *name) {
    if (text->len && text->str[text->len - 1] != '(')
        g_string_append_c(text, ',');
    g_string_append(text, name);
}

static void close_adaptors(GString *text, guint *open, guint depth) {
    for (; *open > depth; --*open)
        g_string_append_c(text, ')');
}

char *pipeline_text_print(const PipelineText *pipeline, const bool *keep) {
    GString *text = g_string_new(NULL);
    /* An adaptor is written only once a leaf in it is: `open` of the `around` ones have been. */
    g_autofree const char **around = g_new0(const char *, pipeline->nodes->len);
    guint open = 0;
    for (guint i = 0; i < pipeline->nodes->len; i++) {
        const Node *node = &g_array_index(pipeline->nodes, Node, i);
        close_adaptors(text, &open, node->depth);
        around[node->depth] = node->name;
        if (!node->is_leaf || !*keep++)
            continue;
        for (; open < node->depth; open++) {
            append_name(text, around[open]);
            g_string_append_c(text, '(');
        }
        append_name(text, node->name);
    }
    close_adaptors(text, &open, 0);
    return g_string_free(text, text->len == 0);
}

char *pipeline_text_print_range(const PipelineText *pipeline, size_t first, size_t end) {
    g_autofree bool *keep = g_new0(bool, pipeline->leaves->len + 1);
    for (size_t leaf = first; leaf < MIN(end, pipeline->leaves->len); leaf++)
        keep[leaf] = true;
    return pipeline_text_print(pipeline, keep);
}
