#include "client/variants.h"

#include "client/uploads.h"

/* Rounds in which nothing ends: a second apart if the server is busy, and at once if the reply was cut. */
enum { MOST_BUSY_ROUNDS = 60, MOST_CUT_ROUNDS = 4 };

typedef struct {
    const GPtrArray *requests;
    VariantDone *done;
    void *data;
    bool *has_ended;
    size_t left;
    bool sends_module;
} Run;

/* One request to the server, for the variants that are left. */
typedef struct {
    Run *run;
    GArray *sent;        /* of indexes among the run's requests */
    GHashTable *missing; /* digests */
    char *node;          /* that lacks them */
    Problem *busy;
    bool needs_module;
} Round;

static void round_clear(Round *round) {
    g_array_unref(round->sent);
    g_hash_table_unref(round->missing);
    g_free(round->node);
    problem_free(round->busy);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Round, round_clear)

/* True if it asks for something that another round can give. */
static bool note_refusal(Round *round, const Problem *refusal) {
    if (!round->run->sends_module && g_str_equal(refusal->code, "not_cached")) {
        round->needs_module = true;
    } else if (refusal->missing && g_str_equal(refusal->code, "missing_files")) {
        for (char **digest = refusal->missing; *digest; digest++)
            g_hash_table_add(round->missing, g_strdup(*digest));
        round->node = round->node ? round->node : g_strdup(refusal->node);
    } else if (refusal->http_status == 429 || refusal->http_status == 503) {
        round->busy = round->busy ? round->busy : problem_copy(refusal);
    } else {
        return false;
    }
    return true;
}

/* A line that makes no sense leaves its variant to the next round. */
static void read_line(const char *text, size_t size, void *data) {
    Round *round = data;
    Run *run = round->run;
    g_autoptr(json_t) line = json_loadb(text, size, JSON_ALLOW_NUL, NULL);
    json_int_t place = -1;
    int status = 0;
    if (json_unpack(line, "{sI s?i}", "index", &place, "http_status", &status) != 0 || place < 0 ||
        place >= round->sent->len)
        return;
    size_t index = g_array_index(round->sent, size_t, place);
    g_autoptr(Problem) refusal = problem_from_json(line, (unsigned)status);
    if (run->has_ended[index] || (refusal ? note_refusal(round, refusal) : !json_get_text(line, "status")))
        return;
    run->has_ended[index] = true;
    run->left--;
    json_object_del(line, "index");
    json_t *result = refusal ? NULL : line;
    run->done(index, result, refusal ? uploads_hint_at_flags(g_steal_pointer(&refusal)) : NULL, run->data);
}

static Problem *send_round(Connection *connection, Round *round, Blob *module) {
    const Run *run = round->run;
    json_t *variants = json_array();
    int64_t longest_ms = 0;
    for (size_t i = 0; i < run->requests->len; i++) {
        const Request *request = run->requests->pdata[i];
        if (run->has_ended[i])
            continue;
        g_array_append_val(round->sent, i);
        json_array_append_new(variants, request_to_json(request));
        longest_ms = MAX(longest_ms, request->timeout_ms);
    }
    g_autoptr(json_t) fields = json_pack("{so sb ss*}", "variants", variants, "outputs", false,
                                         "input_sha256", run->sends_module ? NULL : blob_digest(module)->hex);
    g_autoptr(Blob) body = uploads_json_body(fields, run->sends_module ? module : NULL);
    Call call = {.path = "/v1/batch",
                 .body = body,
                 .content_type = "application/json",
                 .route = blob_digest(module),
                 .deadline_ms = longest_ms + GRACE_MS,
                 .on_line = read_line,
                 .line_data = round};
    return connection_call(connection, &call, NULL);
}

static Problem *upload(Connection *connection, const Round *round, Blob *module, int earlier_uploads) {
    g_auto(FileSet) files = {0};
    for (guint i = 0; i < round->run->requests->len; i++)
        FOR_EACH_FILE (file, &((Request *)round->run->requests->pdata[i])->files) {
            Problem *problem = file_set_add(&files, file->name, file->bytes, NULL);
            if (problem)
                return problem;
        }
    g_autofree char **digests = (char **)g_hash_table_get_keys_as_array(round->missing, NULL);
    Problem *refusal = problem_new(0, "no_answer", "the server asks for a file that no variant has");
    refusal->missing = g_strdupv(digests);
    refusal->node = g_strdup(round->node);
    return uploads_send_missing(connection, blob_digest(module), &files, refusal, earlier_uploads);
}

static Problem *run_rounds(Connection *connection, Run *run, Blob *module) {
    for (int uploads = 0, busy = 0, cut = 0; run->left;) {
        g_auto(Round) round = {.run = run,
                               .sent = g_array_new(false, false, sizeof(size_t)),
                               .missing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
        size_t left_before = run->left;
        g_autoptr(Problem) problem = send_round(connection, &round, module);
        /* So a deadline bounds the wait for the next result, and not the whole batch. */
        if (run->left < left_before)
            uploads = busy = cut = 0;
        else if (problem)
            return g_steal_pointer(&problem);
        run->sends_module |= round.needs_module;
        if (g_hash_table_size(round.missing)) {
            Problem *failure = upload(connection, &round, module, uploads++);
            if (failure)
                return failure;
        } else if (round.busy) {
            if (busy++ == MOST_BUSY_ROUNDS)
                return g_steal_pointer(&round.busy);
            g_usleep(G_USEC_PER_SEC);
        } else if (!round.needs_module && cut++ == MOST_CUT_ROUNDS) {
            return problem_new(0, "no_answer", "the server's replies keep ending before the batch does");
        }
    }
    return NULL;
}

Problem *variants_run(Connection *connection, const GPtrArray *requests, Blob *module, VariantDone *done,
                      void *data) {
    g_autofree bool *has_ended = g_new0(bool, requests->len);
    Run run = {
        .requests = requests, .done = done, .data = data, .has_ended = has_ended, .left = requests->len};
    for (guint i = 0; i < requests->len; i++)
        run.sends_module |= !uploads_can_wait(requests->pdata[i], module);
    return run_rounds(connection, &run, module);
}
