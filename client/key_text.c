#include "client/key_text.h"

#include "client/terminal.h"

static void print_line(FILE *stream, const char *name, const json_t *value) {
    bool is_one_line = json_is_string(value) && !strchr(json_string_value(value), '\n');
    g_autofree char *text = is_one_line ? g_strdup(json_string_value(value)) : json_to_text(value);
    terminal_print(stream, "%-14s %s\n", name, text);
}

/* The request's fields, and the items of a list, each get a line too. */
static void print_members(FILE *stream, json_t *object, bool is_request) {
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        if (json_is_object(value) && !is_request)
            continue;
        if (!json_is_array(value))
            print_line(stream, name, value);
        for (size_t i = 0; i < json_array_size(value); i++)
            print_line(stream, name, json_array_get(value, i));
    }
}

void key_text_print(FILE *stream, const json_t *explanation) {
    json_t *ingredients = json_object_get(explanation, "ingredients");
    print_members(stream, (json_t *)explanation, false);
    print_members(stream, ingredients, false);
    print_members(stream, json_object_get(ingredients, "request"), true);
}
