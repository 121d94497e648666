#include "server/worker/plugins/plugin_names.h"

#include "server/worker/process/files.h"
#include "server/worker/report/failure.h"

#include <link.h>
#include <setjmp.h>

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.<>;="
#define ANONYMOUS "\\(anonymous namespace\\)::|\\{anonymous\\}::"

enum { LONGEST_PASS_NAME = 80, MOST_PASSES = 1000 };

/* Sets are JSON objects, which keep their order. */
typedef struct {
    json_t *words, *classes;
} Clues;

static void add(json_t *set, const char *text) {
    if (*text && strlen(text) <= LONGEST_PASS_NAME)
        json_object_set_new(set, text, json_true());
}

static char *replaced(const char *text, const char *pattern, const char *with) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_replace(regex, text, -1, 0, with, 0, NULL);
}

/* Compilers turn a comparison with a short name into instructions, which leaves only the class to go by. */
static void add_spellings(json_t *words, const char *pass_class) {
    const char *bare = strrchr(pass_class, ':') ? strrchr(pass_class, ':') + 1 : pass_class;
    g_autofree char *without_suffix = replaced(bare, "Pass$", "");
    for (const char *const *stem = (const char *[]){bare, without_suffix, NULL}; *stem; stem++) {
        add(words, *stem);
        for (const char *const *gap = (const char *[]){"-", "_", "", NULL}; *gap; gap++) {
            g_autofree char *parted =
                replaced(*stem, "(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", *gap);
            g_autofree char *lower = g_ascii_strdown(parted, -1);
            add(words, lower);
        }
    }
}

/* LLVM takes a pass's class from the name of a template's instance, so that is among the strings. */
static void add_string(Clues *clues, const char *text) {
    static const char mark[] = "DesiredTypeName = ";
    const char *type = strstr(text, mark);
    if (!text[strspn(text, WORD_CHARACTERS)] && g_ascii_isalpha(*text)) {
        /* A pass with parameters is looked for as "name<". */
        g_autofree char *word = g_strconcat(text, g_str_has_suffix(text, "<") ? ">" : "", NULL);
        add(clues->words, word);
    }
    if (!type || g_str_has_prefix(type += strlen(mark), "llvm::"))
        return;
    g_autofree char *pass_class = g_strndup(type, strcspn(type, ";]"));
    add(clues->classes, pass_class);
    add_spellings(clues->words, pass_class);
}

/* The loader has accepted the file, so its segments are sound. They leave out its debug info. */
static void add_strings(Clues *clues, ExtBytes file) {
    const ElfW(Ehdr) *header = (const void *)file.bytes;
    const ElfW(Phdr) *segments = (const void *)(file.bytes + header->e_phoff);
    for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++)
        for (size_t at = segment->p_offset, end = MIN(at + segment->p_filesz, file.size);
             segment->p_type == PT_LOAD && at < end; at += strlen(file.bytes + at) + 1)
            add_string(clues, file.bytes + at);
}

static void add_words_of(json_t *set, const char *pipeline) {
    g_autofree char *plain = replaced(pipeline, ANONYMOUS, "");
    g_auto(GStrv) words = g_strsplit_set(plain, ",()", -1);
    for (char **word = words; *word; word++)
        add(set, *word);
}

/* `text` is what a name expands to, such as function(loop(MyPass)). */
static json_t *describe_pass(const char *name, const char *text) {
    const char *level = "module";
    size_t length = strlen(text);
    g_autoptr(GRegex) adaptor =
        g_regex_new("^(cgscc|function|loop)(-mssa|<[^>]*>)?\\(", G_REGEX_RAW, 0, NULL);
    while (g_regex_match(adaptor, text, 0, NULL)) {
        size_t skipped = strcspn(text, "(") + 1;
        level = *text == 'c' ? "cgscc" : *text == 'f' ? "function" : "loop";
        text += skipped;
        length -= MIN(length, skipped + 1);
    }
    return json_pack("{sossso}", "name", json_text(name), "level", level, "class",
                     json_text_sized(text, length));
}

static sigjmp_buf after_guess;

/* By the time of an exit, the plugin's destructors have run. */
static Problem *give_up_guess(FailureKind kind, const char *message G_GNUC_UNUSED) {
    if (kind == FAILURE_EXIT)
        return problem_in_field("bad_plugin", "plugins",
                                "a plugin exits when it is asked for the names of its passes");
    if (kind != FAILURE_MEMORY)
        siglongjmp(after_guess, 1);
    return NULL;
}

/* A plugin may well abort on a text that no user would give it, which is no crash of the user's job. */
static const char *expand_guess(const Plugin *plugin, const char *word) {
    FailureExcuse *before = failure_excuse_with(give_up_guess);
    const char *volatile text = NULL;
    if (sigsetjmp(after_guess, false) == 0)
        text = ext_plugin_expand(plugin->handle, word);
    failure_excuse_with(before);
    return text;
}

static json_t *passes_of(const Plugin *plugin, Clues *clues) {
    add(clues->words, ext_plugin_name(plugin->handle));
    add_strings(clues, files_content(plugin->file));
    json_t *passes = json_array(), *unused = NULL;
    const char *word = NULL;
    json_object_foreach (clues->words, word, unused) {
        const char *text = expand_guess(plugin, word);
        if (text && !ext_plugin_expand(NULL, word) && json_array_size(passes) < MOST_PASSES)
            json_array_append_new(passes, describe_pass(word, text));
    }
    return passes;
}

static json_t *keys_of(json_t *set) {
    json_t *list = json_array(), *unused = NULL;
    const char *key = NULL;
    json_object_foreach (set, key, unused)
        json_array_append_new(list, json_text(key));
    return list;
}

static json_t *added_to_default_pipelines(const Plugin *plugin) {
    g_autoptr(json_t) with = json_object(), without = json_object();
    static const char pipelines[] = "default<O0>,default<O2>,default<O3>,lto<O2>";
    const char *extended = expand_guess(plugin, pipelines), *word = NULL;
    add_words_of(with, extended ? extended : "");
    add_words_of(without, ext_plugin_expand(NULL, pipelines));
    json_t *unused = NULL;
    json_object_foreach (without, word, unused)
        json_object_del(with, word);
    return keys_of(with);
}

json_t *plugin_names_report(void) {
    json_t *report = json_array();
    for (const Plugin *plugin = plugins_all(); plugin->file; plugin++) {
        Clues clues = {json_object(), json_object()};
        json_t *passes = passes_of(plugin, &clues);
        for (size_t i = 0; i < json_array_size(passes); i++)
            json_object_del(clues.classes, json_get_text(json_array_get(passes, i), "class"));
        json_array_append_new(report, json_pack("{sosososososo}", "file", json_text(plugin->file), "name",
                                                json_text(ext_plugin_name(plugin->handle)), "version",
                                                json_text(ext_plugin_version(plugin->handle)), "passes",
                                                passes, "unnamed_classes", keys_of(clues.classes),
                                                "in_default_pipelines", added_to_default_pipelines(plugin)));
    }
    return report;
}

static json_t *passes_of_all(const char *passes) {
    json_t *all = json_array();
    for (const Plugin *plugin = plugins_all(); plugin->file; plugin++) {
        Clues clues = {json_object(), json_object()};
        add_words_of(clues.words, passes ? passes : "");
        json_array_extend(all, passes_of(plugin, &clues));
    }
    return all;
}

void plugin_names_teach(ExtPipeline *pipeline, const char *passes) {
    const json_t *found = passes_of_all(passes);
    for (size_t i = 0; i < json_array_size(found); i++)
        ext_pipeline_name_class(pipeline, json_get_text(json_array_get(found, i), "class"),
                                json_get_text(json_array_get(found, i), "name"));
}

json_t *plugin_names_of_class(const char *pass_class, const char *passes) {
    json_t *found = passes_of_all(passes);
    for (size_t i = json_array_size(found); i-- > 0;) {
        const char *printed = json_text_or_empty(json_array_get(found, i), "class");
        if (!g_str_has_prefix(printed, pass_class) || !strchr("<", printed[strlen(pass_class)]))
            json_array_remove(found, i);
    }
    return found;
}
