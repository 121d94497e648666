#include "server/triage/reductions/cut_request.h"

#include "server/triage/pipeline_text.h"
#include "server/triage/reductions/cut_cc1.h"

/* The best request with other passes. It borrows all that it points to. */
static Request with_passes(const Search *search, char *passes) {
    Request request = *search->best.request;
    request.passes = passes;
    return request;
}

static bool try_passes(Search *search, char *passes, bool keep) {
    Request request = with_passes(search, passes);
    return search_try(search, &request, search->best.module, keep);
}

/* Runs the best module through `request`, with one more of LLVM's options. NULL unless that succeeds. */
static Entry *run_with_option(Search *search, Request request, const char *option) {
    g_autoptr(Request) compile = request_copy_as_compile(&request);
    g_autoptr(Entry) entry = search_run(search, &(Trial){.request = compile, .option = option}, NULL);
    return entry && entry->result->status == STATUS_OK ? g_steal_pointer(&entry) : NULL;
}

/* Replaces the module by what linking and the passes `done` make of it, and leaves the passes `rest`. */
static bool advance(Search *search, char *done, char *rest) {
    /* Some crashes depend on the order of use lists, which plain text loses. */
    static const struct {
        Emit emit;
        const char *option;
    } forms[] = {{EMIT_IR, "-preserve-ll-uselistorder=false"},
                 {EMIT_IR, "-preserve-ll-uselistorder"},
                 {EMIT_BITCODE, "-preserve-bc-uselistorder"}};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        Request before = with_passes(search, done), after = with_passes(search, rest);
        if (before.cc1)
            before = (Request){
                .name = before.name, .timeout_ms = before.timeout_ms, .memory_mb = before.memory_mb};
        before.emit = forms[i].emit;
        after.link = after.with = after.kernel_attributes = NULL;
        g_autoptr(Entry) entry = run_with_option(search, before, forms[i].option);
        if (!entry)
            return false;
        if (search_try(search, &after, entry->result->output, true))
            return true;
    }
    return false;
}

bool cut_to_text(Search *search) {
    if (!module_is_bitcode(search->best.module))
        return false;
    g_autofree char *passes = g_strdup(search->best.request->passes);
    return advance(search, NULL, passes) && !module_is_bitcode(search->best.module);
}

/* Spells out default<O2> and its like, where that parses again and crashes alike. */
static void expand_passes(Search *search) {
    Request request = *search->best.request;
    request.emit = EMIT_NONE;
    g_autoptr(Entry) entry = run_with_option(search, request, "-print-pipeline-passes");
    const char *printed = entry ? json_get_text(entry->result->details, "stdout") : NULL;
    g_autofree char *expanded = printed ? g_strstrip(g_strdup(printed)) : NULL;
    if (expanded && *expanded)
        try_passes(search, expanded, true);
}

static PipelineText *best_pipeline(const Search *search) {
    return search->best.request->passes ? pipeline_text_parse(search->best.request->passes) : NULL;
}

/* The fewest leading passes that crash: the last of them is the guilty one. */
static size_t cut_after_crash(Search *search, const PipelineText *pipeline) {
    size_t too_few = 0, enough = pipeline_text_leaf_count(pipeline);
    while (enough - too_few > 1) {
        size_t middle = (too_few + enough) / 2;
        g_autofree char *passes = pipeline_text_print_range(pipeline, 0, middle);
        *(try_passes(search, passes, true) ? &enough : &too_few) = middle;
    }
    return enough;
}

/* The guilty pass may need analyses that those before it leave behind, so ever more of them stay. */
static void skip_to_crash(Search *search) {
    g_autoptr(PipelineText) pipeline = best_pipeline(search);
    size_t end = pipeline ? cut_after_crash(search, pipeline) : 0;
    for (size_t staying = 1; staying < end; staying *= 2) {
        g_autofree char *done = pipeline_text_print_range(pipeline, 0, end - staying);
        g_autofree char *rest = pipeline_text_print_range(pipeline, end - staying, end);
        if (advance(search, done, rest))
            return;
    }
}

/* Other versions of LLVM are likelier to know a pass without its adaptors and parameters. */
static void bare_single_pass(Search *search) {
    g_autoptr(PipelineText) pipeline = best_pipeline(search);
    if (!pipeline || pipeline_text_leaf_count(pipeline) != 1)
        return;
    g_autofree char *leaf = g_strdup(pipeline_text_leaf(pipeline, 0)),
                    *name = g_strndup(leaf, strcspn(leaf, "<"));
    if (!g_str_equal(name, search->best.request->passes) && !try_passes(search, name, true) &&
        !g_str_equal(name, leaf))
        try_passes(search, leaf, true);
}

bool cut_needless_passes(Search *search) {
    g_autoptr(PipelineText) pipeline = best_pipeline(search);
    size_t count = pipeline ? pipeline_text_leaf_count(pipeline) : 0;
    g_autofree bool *keep = g_new(bool, count);
    for (size_t i = 0; i < count; i++)
        keep[i] = true;
    bool dropped = false;
    for (size_t chunk = count; chunk > 0; chunk /= 2)
        for (size_t first = 0; first < count && !search_has_stopped(search); first += chunk) {
            size_t length = MIN(chunk, count - first);
            if (!memchr(keep + first, true, length))
                continue;
            g_autofree bool *fewer = g_memdup2(keep, count);
            memset(fewer + first, false, length);
            g_autofree char *passes = pipeline_text_print(pipeline, fewer);
            if (try_passes(search, passes, true)) {
                memcpy(keep, fewer, count);
                dropped = true;
            }
        }
    bare_single_pass(search);
    return dropped;
}

static bool try_fields(Search *search, const json_t *fields) {
    g_autoptr(Request) request = request_new();
    g_autoptr(Problem) problem = request_set_from_json(request, fields);
    Request with_bytes = *request;
    with_bytes.files = search->best.request->files;
    return !problem && search_try(search, &with_bytes, search->best.module, true);
}

static void drop_field(Search *search, const char *name) {
    g_autoptr(json_t) fields = request_to_json(search->best.request);
    json_t *value = json_object_get(fields, name);
    if (!json_is_array(value) && json_object_del(fields, name) == 0) {
        try_fields(search, fields);
        return;
    }
    for (size_t i = json_array_size(value); i-- > 0;) {
        g_autoptr(json_t) item = json_incref(json_array_get(value, i));
        json_array_remove(value, i);
        if (!try_fields(search, fields))
            json_array_insert(value, i, item);
    }
}

static void drop_needless_fields(Search *search) {
    /* The target stays: on another one, the same failure may be no bug. */
    static const char *const staying[] = {"name",    "llvm",       "passes",      "triple",
                                          "cpu",     "features",   "ptx_version", "code_object_version",
                                          "emit",    "timeout_ms", "memory_mb",   "files",
                                          "plugins", "load",       "action",      "cc1",
                                          "origin",  NULL};
    for (size_t i = 0; i < request_field_count; i++)
        if (!g_strv_contains(staying, request_fields[i].name))
            drop_field(search, request_fields[i].name);
}

/* Tries the best case without its files from `first` up to `end`, but for those that it links or loads. */
static bool drop_files(Search *search, size_t first, size_t end) {
    Request request = *search->best.request;
    const FileSet *all = &search->best.request->files;
    g_autofree NamedFile *kept = g_new(NamedFile, all->count);
    request.files = (FileSet){kept, 0};
    for (size_t i = 0; i < all->count; i++)
        if (i < first || i >= end || request_links_file(search->best.request, &all->items[i]) ||
            request_loads_file(search->best.request, &all->items[i]))
            kept[request.files.count++] = all->items[i];
    return request.files.count < all->count && search_try(search, &request, search->best.module, true);
}

void cut_needless_files(Search *search) {
    /* A plugin has to stay for as long as its passes or its options do. */
    drop_field(search, "plugins");
    drop_field(search, "load");
    for (size_t chunk = search->best.request->files.count; chunk > 0; chunk /= 2)
        for (size_t first = 0; first < search->best.request->files.count && !search_has_stopped(search);)
            if (!drop_files(search, first, first + chunk))
                first += chunk;
}

/* -run-pass=a,b becomes an option for each pass, so that each can be dropped. */
static void split_machine_passes(Search *search) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    Request request = *search->best.request;
    bool is_split = false;
    for (char **word = request.llvm_args; word && *word; word++) {
        bool is_list = g_pattern_match_simple("-*run-pass=*,*", *word);
        g_auto(GStrv) pieces = g_strsplit(*word, ",", is_list ? -1 : 1);
        for (char **piece = pieces; *piece; piece++) {
            g_autofree char *option = g_strconcat(piece == pieces ? "" : "-run-pass=", *piece, NULL);
            g_strv_builder_add(words, option);
        }
        is_split |= is_list;
    }
    g_auto(GStrv) llvm_args = request.llvm_args = g_strv_builder_end(words);
    if (is_split)
        search_try(search, &request, search->best.module, true);
}

/* To an output that the stock tools have, and to no code generation if the crash comes before it. */
static void simplify_output(Search *search, bool in_codegen) {
    Request request = *search->best.request;
    request.emit = in_codegen ? EMIT_ASM : EMIT_IR;
    if (request.emit != search->best.request->emit)
        search_try(search, &request, search->best.module, true);
}

static void cut_pipeline(Search *search) {
    bool in_codegen = search->stage == STAGE_CODEGEN;
    g_autofree char *passes = g_strdup(search->best.request->passes);
    if (!in_codegen || !passes || !advance(search, passes, NULL))
        advance(search, NULL, passes);
    simplify_output(search, in_codegen);
    if (search->best.request->passes) {
        expand_passes(search);
        skip_to_crash(search);
        cut_needless_passes(search);
    }
}

void cut_request(Search *search) {
    if (search->best.request->cc1) {
        cut_cc1(search);
    } else if (module_is_mir(search->best.request, search->best.module)) {
        simplify_output(search, true);
        split_machine_passes(search);
        cut_needless_passes(search);
    } else {
        cut_pipeline(search);
    }
    drop_needless_fields(search);
    cut_needless_files(search);
    cut_to_text(search); /* an option such as -discard-value-names may have forbidden text until now */
}
