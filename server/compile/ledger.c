#include "server/compile/ledger.h"

/* However many jobs there are, a result stays about as small as that of one. */
enum { MOST_PRINTED_BYTES = 4 << 20, MOST_DIAGNOSTIC_BYTES = 16 << 20 };

typedef struct {
    char *part;
    Entry *entry;
} Line;

struct Ledger {
    PartKind kind;
    GPtrArray *lines;
    json_t *parts; /* by name, as a reply lists them */
};

static void free_line(void *data) {
    Line *line = data;
    g_free(line->part);
    entry_unref(line->entry);
    g_free(line);
}

Ledger *ledger_new(PartKind kind) {
    Ledger *ledger = g_new(Ledger, 1);
    *ledger = (Ledger){kind, g_ptr_array_new_with_free_func(free_line), json_object()};
    return ledger;
}

void ledger_free(Ledger *ledger) {
    g_ptr_array_unref(ledger->lines);
    json_decref(ledger->parts);
    g_free(ledger);
}

void ledger_enter(Ledger *ledger, const char *part, Entry *entry, bool was_hit) {
    Line *line = g_new(Line, 1);
    *line = (Line){g_strdup(part), entry_ref(entry)};
    g_ptr_array_add(ledger->lines, line);
    if (!part)
        return;
    bool has_missed = json_is_false(json_object_get(json_object_get(ledger->parts, part), "cached"));
    json_object_set_new(ledger->parts, part,
                        json_pack("{ss ss ss sb}", "name", part, "status",
                                  status_names[entry->result->status], "key", entry->id.key.hex, "cached",
                                  was_hit && !has_missed));
}

/* The result that decides the status. */
static const Result *worst_of(const Ledger *ledger) {
    const Result *worst = NULL;
    for (guint i = 0; i < ledger->lines->len; i++) {
        const Result *result = ((Line *)ledger->lines->pdata[i])->entry->result;
        if (status_is_failure(result->status))
            return result;
        if (!worst || (worst->status == STATUS_OK && result->status != STATUS_OK))
            worst = result;
    }
    return worst;
}

bool ledger_is_ok(const Ledger *ledger) {
    return !ledger->lines->len || worst_of(ledger)->status == STATUS_OK;
}

/* The diagnostics so far. */
typedef struct {
    json_t *by_text; /* in the order of their first telling, each with the variants that told it */
    size_t bytes, dropped;
} Said;

static void hear(Said *said, json_t *diagnostic, const char *variant) {
    g_autofree char *text = json_to_text(diagnostic);
    json_t *saying = json_object_get(said->by_text, text);
    /* Errors get room of their own, so that remarks cannot crowd them out. */
    size_t room = diagnostic_from_json(diagnostic).severity == SEVERITY_ERROR ? 2 : 1;
    if (!saying && (json_object_size(said->by_text) >= room * MOST_DIAGNOSTICS ||
                    said->bytes + strlen(text) > room * MOST_DIAGNOSTIC_BYTES)) {
        said->dropped++;
        return;
    }
    if (!saying) {
        saying = json_pack("{sO s{}}", "diagnostic", diagnostic, "variants");
        json_object_set_new(said->by_text, text, saying);
        said->bytes += strlen(text);
    }
    if (variant)
        json_object_set_new(json_object_get(saying, "variants"), variant, json_true());
}

static json_t *with_variants(const Ledger *ledger, const json_t *saying) {
    json_t *told = json_object_get(saying, "diagnostic"), *variants = json_object_get(saying, "variants");
    if (!json_object_size(variants) || json_object_size(variants) == json_object_size(ledger->parts))
        return json_incref(told);
    Diagnostic diagnostic = diagnostic_from_json(told);
    g_autoptr(GString) message = g_string_new(NULL);
    for (void *member = json_object_iter(variants); member; member = json_object_iter_next(variants, member))
        g_string_append_printf(message, "%s%s", message->len ? ", " : "for ", json_object_iter_key(member));
    g_string_append_printf(message, ": %s", diagnostic.message);
    diagnostic.message = message->str;
    return diagnostic_to_json(&diagnostic);
}

G_GNUC_PRINTF(2, 3) static void add_note(json_t *diagnostics, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);
    const Diagnostic note = {.severity = SEVERITY_NOTE, .stage = STAGE_OUTPUT, .message = message};
    json_array_append_new(diagnostics, diagnostic_to_json(&note));
}

static json_t *all_diagnostics(const Ledger *ledger) {
    g_autoptr(json_t) by_text = json_object();
    Said said = {.by_text = by_text};
    for (guint i = 0; i < ledger->lines->len; i++) {
        const Line *line = ledger->lines->pdata[i];
        const json_t *own = json_object_get(line->entry->result->details, "diagnostics");
        for (size_t j = 0; j < json_array_size(own); j++)
            hear(&said, json_array_get(own, j), ledger->kind == PARTS_ARE_VARIANTS ? line->part : NULL);
    }
    json_t *diagnostics = json_array();
    for (void *member = json_object_iter(by_text); member; member = json_object_iter_next(by_text, member))
        json_array_append_new(diagnostics, with_variants(ledger, json_object_iter_value(member)));
    if (said.dropped)
        add_note(diagnostics, "%zu more diagnostics were left out", said.dropped);
    for (guint i = 0; i < ledger->lines->len; i++) {
        const Line *line = ledger->lines->pdata[i];
        if (line->part && status_is_failure(line->entry->result->status))
            add_note(diagnostics, "the job for %s failed", line->part);
    }
    return diagnostics;
}

static void add_printed(const Ledger *ledger, json_t *details, const char *stream) {
    g_autoptr(GString) all = g_string_new(NULL);
    size_t dropped = 0;
    for (guint i = 0; i < ledger->lines->len; i++) {
        const char *text =
            json_text_or_empty(((Line *)ledger->lines->pdata[i])->entry->result->details, stream);
        if (all->len && all->len + strlen(text) > MOST_PRINTED_BYTES)
            dropped += strlen(text);
        else
            g_string_append(all, text);
    }
    json_set_text(details, stream, all->str);
    if (dropped)
        add_note(json_object_get(details, "diagnostics"), "%zu more bytes of %s were left out", dropped,
                 stream);
}

void ledger_add_timings(json_t *sums, const Result *result) {
    const char *stage;
    const json_t *time;
    json_object_foreach (json_object_get(result->details, "timings_ms"), stage, time)
        json_object_set_new(
            sums, stage,
            json_real(json_number_value(json_object_get(sums, stage)) + json_number_value(time)));
}

static void fill_details(const Ledger *ledger, json_t *details) {
    json_t *reports = json_object(), *timings = json_object();
    for (guint i = 0; i < ledger->lines->len; i++) {
        const Result *result = ((Line *)ledger->lines->pdata[i])->entry->result;
        json_object_update_missing(reports, json_object_get(result->details, "reports"));
        ledger_add_timings(timings, result);
    }
    json_object_set_new(details, "diagnostics", all_diagnostics(ledger));
    json_object_set_new(details, "reports", reports);
    json_object_set_new(details, "timings_ms", timings);
    add_printed(ledger, details, "stdout");
    add_printed(ledger, details, "stderr");
    g_autoptr(json_t) parts = json_array();
    for (void *part = json_object_iter(ledger->parts); part;
         part = json_object_iter_next(ledger->parts, part))
        json_array_append(parts, json_object_iter_value(part));
    if (json_array_size(parts))
        json_object_set(details, "parts", parts);
}

static Problem *gather_artifacts(const Ledger *ledger, FileSet *all) {
    for (guint i = 0; i < ledger->lines->len; i++) {
        const Line *line = ledger->lines->pdata[i];
        FOR_EACH_FILE (file, &line->entry->result->artifacts) {
            g_autofree char *name = g_build_filename(line->part ? line->part : "", file->name, NULL);
            g_autoptr(Problem) fault = file_set_add(all, name, file->bytes, NULL);
            if (fault)
                return problem_new(400, "output_too_large", "the jobs' artifacts do not fit together: %s",
                                   fault->message);
        }
    }
    return NULL;
}

Result *ledger_result(const Ledger *ledger, Emit kind, Blob *output, size_t output_limit, Problem **problem) {
    const Result *worst = worst_of(ledger);
    g_autoptr(Result) result = result_new(worst->status, kind);
    json_object_update(result->details, worst->details);
    fill_details(ledger, result->details);
    result->output = worst->status == STATUS_OK ? blob_ref(output) : NULL;
    *problem = status_is_failure(worst->status) ? NULL : gather_artifacts(ledger, &result->artifacts);
    if (!*problem &&
        (result->output ? blob_size(output) : 0) + file_set_size(&result->artifacts) > output_limit)
        *problem =
            problem_new(400, "output_too_large",
                        "the jobs' outputs together pass the server's limit of %zu bytes", output_limit);
    return *problem ? NULL : g_steal_pointer(&result);
}
