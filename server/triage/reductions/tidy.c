#include "server/triage/reductions/tidy.h"

/* The text is as LLVM prints it. Each row is a trial, so a pattern that breaks a module does no harm. */
static const char *const noise[] = {
    "^source_filename = .*\n",
    "^ *uselistorder(_bb)? .*\n",
    "^!.*\n|,? ![\\w.]+ !\\d+",
    "^attributes #.*\n| #\\d+\\b",
    "^target datalayout = .*\n",
    "^;.*\n| +; preds = .*| +; No predecessors!",
    "\\A\n+|(?<=\n)\n(?=\n|\\z|\\}|[\\w.-]+:)",
};

/* The pieces that MIR can do without, the largest first. Each matches whole lines. */
static const char *const mir_pieces[] = {
    "^---.*\n(?:(?!---).*\n)*+",            /* a function, or the IR */
    "^(?!name:|body:)\\w+:.*\n(?: .*\n)*+", /* a property of a function */
    "^ *(?:[#;].*|\\r)?\n",                 /* a comment or an empty line */
    "^ +\\S.*\n",
    NULL,
};

/* The same for IR that llvm-reduce cannot read. */
static const char *const invalid_ir_pieces[] = {"^define .*\n(?:(?!\\}).*\n)*+\\}.*\n", "^.*\n", NULL};

/* Runs of pieces are dropped, but no runs so short that there would be more than this. */
enum { MOST_RUNS = 256 };

typedef struct {
    size_t start, end;
} Span;

static GArray *find_pieces(const Blob *text, const char *piece) {
    g_autoptr(GRegex) pattern =
        g_regex_new(piece, G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GArray *spans = g_array_new(false, false, sizeof(Span));
    g_regex_match_full(pattern, blob_bytes(text), (gssize)blob_size(text), 0, 0, &match, NULL);
    for (int start, end; g_match_info_matches(match) && g_match_info_fetch_pos(match, 0, &start, &end);
         g_match_info_next(match, NULL))
        g_array_append_vals(spans, &(Span){(size_t)start, (size_t)end}, 1);
    return spans;
}

static Blob *without_spans(const Blob *text, const Span *spans, size_t count) {
    GString *rest = g_string_new(NULL);
    size_t at = 0;
    for (size_t i = 0; i < count; at = spans[i++].end)
        g_string_append_len(rest, blob_bytes(text) + at, (gssize)(spans[i].start - at));
    size_t size = g_string_append_len(rest, blob_bytes(text) + at, (gssize)(blob_size(text) - at))->len;
    return blob_take(g_string_free(rest, false), size, NULL);
}

/* From the end, so that the earlier spans stay where they are, and a use goes before its definition. */
static void drop_runs(Search *search, Blob **text, GArray *spans, guint run) {
    for (guint end = spans->len, count; end > 0 && !search_has_stopped(search); end -= count) {
        count = MIN(run, end);
        g_autoptr(Blob) shorter = without_spans(*text, &g_array_index(spans, Span, end - count), count);
        if (search_try(search, search->best.request, shorter,
                       module_is_smaller(shorter, search->best.module))) {
            blob_unref(*text);
            *text = g_steal_pointer(&shorter);
        }
    }
}

static void drop_pieces(Search *search, Blob *module, const char *const *pieces) {
    g_autoptr(Blob) text = blob_ref(module);
    for (; *pieces; pieces++)
        for (guint run = G_MAXUINT; run > 0; run /= 2) {
            g_autoptr(GArray) spans = find_pieces(text, *pieces);
            run = MIN(run, spans->len);
            if (!run || spans->len / run > MOST_RUNS)
                break;
            drop_runs(search, &text, spans, run);
        }
}

void tidy_mir(Search *search, Blob *mir) {
    drop_pieces(search, mir, mir_pieces);
}

void tidy_module(Search *search) {
    if (module_is_mir(search->best.request, search->best.module)) {
        tidy_mir(search, search->best.module);
        return;
    }
    /* A function can go only after its callers, and a line only after its users. */
    for (size_t size = G_MAXSIZE;
         search_is_of_invalid_module(search) && blob_size(search->best.module) < size;) {
        size = blob_size(search->best.module);
        drop_pieces(search, search->best.module, invalid_ir_pieces);
    }
    for (size_t i = 0;
         i < G_N_ELEMENTS(noise) && !module_is_bitcode(search->best.module) && !search_has_stopped(search);
         i++) {
        const Blob *module = search->best.module;
        g_autoptr(GRegex) pattern = g_regex_new(noise[i], G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
        char *text =
            g_regex_replace_literal(pattern, blob_bytes(module), (gssize)blob_size(module), 0, "", 0, NULL);
        g_autoptr(Blob) tidied = text ? blob_take(text, strlen(text), NULL) : NULL;
        if (tidied && blob_size(tidied) < blob_size(module))
            search_try(search, search->best.request, tidied, true);
    }
}
