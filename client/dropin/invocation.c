#include "client/dropin/invocation.h"

#include "client/files.h"

typedef struct {
    Invocation *invocation;
    FileTest *exists;
    GPtrArray *forwarded;
    GString *features;
    const char *opt_level; /* such as "O2" */
    const char *language;
    bool writes_text, writes_nothing, names_passes;
    bool value_may_follow;    /* the last word was an option that we do not know, without a value */
    const char *likely_input; /* the last forwarded word that could be the input */
} Parser;

static Problem *cannot_honour(const char *what) {
    return problem_new(0, "unsupported", "%s is unsupported by the service", what);
}

static Problem *set_field(Parser *parser, const char *field, const char *value, const char *word) {
    g_autoptr(Problem) problem = request_set_from_text(parser->invocation->request, field, value);
    return problem ? problem_new(0, "usage", "%s: %s", word, problem->message) : NULL;
}

static Problem *set_input(Parser *parser, const char *path) {
    if (parser->invocation->input)
        return problem_new(0, "usage", "there can be one input file, not both '%s' and '%s'",
                           parser->invocation->input, path);
    parser->invocation->input = g_strdup(path);
    return NULL;
}

static Problem *take_operand(Parser *parser, const char *word) {
    if (!parser->value_may_follow)
        return set_input(parser, word);
    char *copy = g_strdup(word);
    g_ptr_array_add(parser->forwarded, copy);
    if (strcmp(word, "-") == 0 || g_regex_match_simple("\\.(ll|bc|mir)$", word, G_REGEX_RAW, 0) ||
        parser->exists(word))
        parser->likely_input = copy;
    return NULL;
}

static Problem *set_filetype(Invocation *invocation, const char *type) {
    if (!g_strv_contains((const char *[]){"asm", "obj", "null", NULL}, type))
        return problem_new(0, "usage", "-filetype is '%s', but must be asm, obj or null", type);
    invocation->request->emit = strcmp(type, "obj") == 0 ? EMIT_OBJ : EMIT_ASM;
    invocation->discards_output = invocation->tool == TOOL_LLC && strcmp(type, "null") == 0;
    return NULL;
}

static Problem *set_opt_level(Parser *parser, const char *level) {
    if (parser->opt_level && strcmp(parser->opt_level, level) != 0)
        return problem_new(0, "usage", "Cannot specify multiple -O#");
    parser->opt_level = level;
    return NULL;
}

static Problem *apply_value(Parser *parser, const Flag *flag, const char *word, const char *value) {
    Invocation *invocation = parser->invocation;
    switch (flag->action) {
    case FLAG_OUTPUT:
        g_free(invocation->output);
        invocation->output = *value ? g_strdup(value) : NULL;
        return NULL;
    case FLAG_LOADS:
        /* The dynamic loader searches for a bare name, and expands $ORIGIN and its like. */
        if (!strchr(value, '/') || strchr(value, '$'))
            return problem_new(0, "unsupported",
                               "only the local loader can find '%s'; give its path, as in ./NAME", value);
        g_array_append_vals(invocation->paths, &(NamedPath){FLAG_LOADS, g_strdup(value)}, 1);
        return set_field(parser, flag->field, value, word);
    case FLAG_FEATURES:
        g_string_append_printf(parser->features, ",%s", value);
        return NULL;
    case FLAG_FILETYPE:
        return set_filetype(invocation, value);
    case FLAG_LANGUAGE:
        parser->language = value;
        return g_strv_contains((const char *[]){"", "ir", "mir", NULL}, value)
                   ? NULL
                   : problem_new(0, "usage", "-x is '%s', but must be ir or mir", value);
    default:
        parser->names_passes |= strcmp(flag->field, "passes") == 0;
        return set_field(parser, flag->field, value, word);
    }
}

static Problem *apply_switch(Parser *parser, const Flag *flag, const char *word, const char *value) {
    bool on = !value || g_strv_contains((const char *[]){"", "1", "true", "True", "TRUE", NULL}, value);
    if (!on && !g_strv_contains((const char *[]){"0", "false", "False", "FALSE", NULL}, value))
        return problem_new(0, "usage", "-%s takes true or false, not '%s'", flag->name, value);
    if (flag->action == FLAG_FIELD)
        return set_field(parser, flag->field, on ? "true" : "false", word);
    if (flag->action == FLAG_OPT_LEVEL)
        return on ? set_opt_level(parser, flag->name) : NULL;
    bool *const switches[] = {[FLAG_TEXT] = &parser->writes_text,
                              [FLAG_NO_OUTPUT] = &parser->writes_nothing,
                              [FLAG_FORCE] = &parser->invocation->forces_binary,
                              [FLAG_HELP] = &parser->invocation->wants_help,
                              [FLAG_VERSION] = &parser->invocation->wants_version};
    g_assert(switches[flag->action]);
    *switches[flag->action] = on;
    return NULL;
}

/* Takes the option at `*cursor`, and moves on to its value if that is a word of its own. */
static Problem *take_option(Parser *parser, char *const **cursor) {
    Tool tool = parser->invocation->tool;
    const char *word = **cursor, *start = word + (word[1] == '-' ? 2 : 1);
    bool is_llc_level = tool == TOOL_LLC && start[0] == 'O';
    g_autofree char *name = g_strndup(start, is_llc_level ? 1 : strcspn(start, "="));
    const char *rest = start + strlen(name), *value = *rest ? rest + (*rest == '=') : NULL;
    const Flag *flag = flag_named(tool, name);
    parser->value_may_follow = !flag && !value;
    if (!flag) {
        g_ptr_array_add(parser->forwarded, g_strdup(word));
        return NULL;
    }
    if (!(flag->tools & tool))
        return problem_new(0, "usage", "Unknown command line argument '%s'", word);
    if (flag->action == FLAG_LOCAL)
        return cannot_honour(word);
    if (flag->value_name && !value && !(value = *++*cursor))
        return problem_new(0, "usage", "%s requires a value", word);
    if (flag_takes_path(flag)) {
        NamedPath named = {flag->action, g_strdup(value)};
        g_array_append_val(parser->invocation->paths, named);
    } else if (flag->action != FLAG_FORWARD) {
        return (flag->value_name ? apply_value : apply_switch)(parser, flag, word, value);
    }
    g_ptr_array_add(parser->forwarded, g_strconcat("-", g_str_equal(name, "p") ? "passes" : name,
                                                   value ? "=" : NULL, value, NULL));
    return NULL;
}

static Problem *take_words(Parser *parser, char *const *words) {
    bool only_operands = false;
    for (; *words; words++) {
        Problem *problem = NULL;
        if (!only_operands && strcmp(*words, "--") == 0) {
            only_operands = true;
            parser->value_may_follow = false;
        } else if (!only_operands && (*words)[0] == '-' && (*words)[1]) {
            problem = take_option(parser, &words);
        } else {
            problem = take_operand(parser, *words);
            parser->value_may_follow = false;
        }
        if (problem)
            return problem;
    }
    return NULL;
}

static Problem *settle_input(Parser *parser) {
    Invocation *invocation = parser->invocation;
    if (!invocation->input) {
        invocation->input = g_strdup(parser->likely_input ? parser->likely_input : "-");
        g_ptr_array_remove(parser->forwarded, (void *)parser->likely_input);
    }
    /* Where the name says the same, -x would only change the cache key. */
    const char *by_name = g_str_has_suffix(invocation->input, ".mir") ? "mir" : "ir";
    if (parser->language && *parser->language && !g_str_equal(parser->language, by_name))
        g_ptr_array_add(parser->forwarded, g_strconcat("-x=", parser->language, NULL));
    bool is_standard = strcmp(invocation->input, "-") == 0;
    return is_standard ? NULL : set_field(parser, "name", invocation->input, "the input file");
}

static Problem *settle_opt(Parser *parser) {
    Request *request = parser->invocation->request;
    request->emit = parser->writes_nothing ? EMIT_NONE : parser->writes_text ? EMIT_IR : EMIT_BITCODE;
    if (!parser->opt_level)
        return NULL;
    if (parser->names_passes)
        return problem_new(
            0, "usage", "Cannot specify -O# and --passes=/--foo-pass, use -passes='default<O#>,other-pass'");
    request->passes = g_strdup_printf("default<%s>", parser->opt_level);
    return NULL;
}

static Problem *settle_target(Parser *parser) {
    const Request *request = parser->invocation->request;
    if (g_strcmp0(request->cpu, "help") == 0)
        return cannot_honour("-mcpu=help");
    if (g_strcmp0(request->cpu, "native") == 0)
        return cannot_honour("-mcpu=native");
    if (g_str_has_prefix(parser->features->str, ",help"))
        return cannot_honour("-mattr=help");
    return set_field(parser, "features", parser->features->str, "-mattr");
}

static void clear_path(void *named) {
    g_free(((NamedPath *)named)->path);
}

Problem *invocation_parse(Tool tool, char *const *arguments, FileTest *exists, Invocation *invocation) {
    *invocation = (Invocation){
        .tool = tool, .request = request_new(), .paths = g_array_new(false, false, sizeof(NamedPath))};
    g_array_set_clear_func(invocation->paths, clear_path);
    invocation->request->drop_in = true;
    invocation->request->emit = EMIT_ASM;
    g_autoptr(GPtrArray) forwarded = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) features = g_string_new(NULL);
    Parser parser = {
        .invocation = invocation, .exists = exists, .forwarded = forwarded, .features = features};
    Problem *problem = take_words(&parser, arguments);
    if (!problem)
        problem = settle_input(&parser);
    if (!problem)
        problem = settle_target(&parser);
    if (!problem && tool == TOOL_OPT)
        problem = settle_opt(&parser);
    for (size_t i = 0; !problem && i < forwarded->len; i++) {
        const char *word = forwarded->pdata[i];
        /* The list would drop it, and its option would take the next word. */
        problem = *word ? set_field(&parser, "llvm_args", word, word) : cannot_honour("an empty argument");
    }
    return problem;
}

void invocation_clear(Invocation *invocation) {
    request_free(invocation->request);
    g_clear_pointer(&invocation->paths, g_array_unref);
    g_free(invocation->input);
    g_free(invocation->output);
}

/* A COFF object starts with its machine's number: i386, x86-64, ARMv7, ARM64 or ARM64EC. */
static bool is_coff(const Blob *object) {
    static const char machines[][3] = {"\x4c\x01", "\x64\x86", "\xc4\x01", "\x64\xaa", "\x41\xa6"};
    for (size_t i = 0; object && blob_size(object) >= 2 && i < G_N_ELEMENTS(machines); i++)
        if (memcmp(blob_bytes(object), machines[i], 2) == 0)
            return true;
    return false;
}

char *invocation_output_path(const Invocation *invocation, const Blob *output) {
    const char *input = invocation->input;
    if (invocation->output)
        return g_strdup(invocation->output);
    if (invocation->tool == TOOL_OPT || strcmp(input, "-") == 0 || invocation->discards_output)
        return g_strdup("-");
    g_autofree char *stem = g_strndup(input, files_stem_length(input));
    return g_strconcat(stem,
                       invocation->request->emit == EMIT_ASM ? ".s"
                       : is_coff(output)                     ? ".obj"
                                                             : ".o",
                       NULL);
}
