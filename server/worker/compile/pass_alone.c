#include "server/worker/compile/pass_alone.h"

#include "server/worker/plugins/plugin_names.h"

/* `level` is the innermost adaptor, without its parameters. */
static void add_pipeline(json_t *pipelines, const char *level, const char *pass) {
    json_t *text = g_str_has_prefix(level, "loop") ? json_sprintf("function(%s(%s))", level, pass)
                   : g_str_equal(level, "module")  ? json_text(pass)
                                                   : json_sprintf("%s(%s)", level, pass);
    size_t index = 0;
    while (index < json_array_size(pipelines) && !json_equal(json_array_get(pipelines, index), text))
        index++;
    if (index == json_array_size(pipelines))
        json_array_append(pipelines, text);
    json_decref(text);
}

static void add_mentions(json_t *pipelines, const char *text, const char *pass) {
    static const char *const levels[] = {"cgscc", "function", "loop", "loop-mssa", NULL};
    g_autoptr(GPtrArray) open = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(open, g_strdup("module"));
    while (*text) {
        g_autofree char *element = g_strndup(text, strcspn(text, ",()"));
        g_autofree char *name = g_strndup(element, strcspn(element, "<"));
        const char *level = open->pdata[open->len - 1];
        text += strlen(element);
        if (*text == '(')
            g_ptr_array_add(open, g_strdup(g_strv_contains(levels, name) ? name : level));
        else if (g_str_equal(name, pass) || g_str_equal(element, pass))
            add_pipeline(pipelines, level, element);
        if (*text == ')' && open->len > 1)
            g_ptr_array_remove_index(open, open->len - 1);
        text += *text != '\0';
    }
}

/* Returns the name, or the class unless it has just one. Those that the user typed come first, and rule out
 * the others. */
static const char *add_from_plugins(json_t *pipelines, const char *pass_class, const char *typed) {
    const json_t *found = plugin_names_of_class(pass_class, typed);
    const char *name = pass_class;
    bool was_typed = false;
    for (size_t i = 0; i < json_array_size(found); i++) {
        const json_t *pass = json_array_get(found, i);
        const char *own = json_text_or_empty(pass, "name"), *level = json_text_or_empty(pass, "level");
        bool is_typed = typed && strstr(typed, own);
        if (was_typed && !is_typed)
            break;
        was_typed = is_typed;
        name = i ? pass_class : own;
        add_pipeline(pipelines, level, own);
        if (g_str_equal(level, "loop"))
            add_pipeline(pipelines, "loop-mssa", own);
    }
    return name;
}

void pass_alone_describe(const Compilation *c, const ExtPassRun *run, json_t *report) {
    json_t *pipelines = json_array();
    const char *name = add_from_plugins(pipelines, run->pass, c->tools.passes);
    if (!json_array_size(pipelines))
        add_mentions(pipelines, ext_pipeline_expand(c->pipeline), run->pass);
    /* An adaptor runs some by itself, such as lcssa. */
    if (!json_array_size(pipelines))
        add_pipeline(pipelines, "module", run->pass);
    json_set_text(report, "pass", name);
    json_object_set_new(report, "pass_pipelines", pipelines);
}
