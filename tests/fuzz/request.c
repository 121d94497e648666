/* The request decoder. Each input is read as a JSON body, and as a query. */
#include "server/http/task_body.h"
#include "tests/fuzz/fuzz.h"

/* Stands in for libmicrohttpd, which also undoes a query's escapes. */
struct Exchange {
    const char *content_type, *query;
    Blob *body;
};

bool exchange_header_names_type(const Exchange *exchange, G_GNUC_UNUSED const char *name, const char *type) {
    return g_str_equal(exchange->content_type, type);
}

Blob *exchange_body(const Exchange *exchange) {
    return exchange->body;
}

Problem *exchange_visit_query(const Exchange *exchange, QueryVisitor *visit, void *data) {
    g_auto(GStrv) parameters = g_strsplit(exchange->query, "&", -1);
    Problem *problem = NULL;
    for (char **parameter = parameters; *parameter && !problem; parameter++) {
        char *value = *parameter;
        const char *name = strsep(&value, "=");
        problem = visit(data, name, value);
    }
    return problem;
}

Problem *exchange_visit_query_with_lists(const Exchange *exchange,
                                         G_GNUC_UNUSED bool (*is_list)(const char *name), QueryVisitor *visit,
                                         void *data) {
    return exchange_visit_query(exchange, visit, data);
}

static void decode(const Exchange *exchange) {
    Task task = {0};
    g_autoptr(json_t) own = json_pack("{sn}", "budget_ms");
    g_autoptr(Problem) problem = task_body_parse(exchange, &task, own);
    if (problem) {
        g_assert_cmpuint(problem->http_status, ==, 400);
        fuzz_check_problem(problem);
    } else {
        fuzz_check_request(task.request);
    }
    request_free(task.request);
    blob_unref(task.module);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *query = fuzz_text(data, size);
    g_autoptr(Blob) body = blob_copy(data, size), nothing = blob_copy("", 0);
    decode(&(Exchange){"application/json", "", body});
    decode(&(Exchange){"application/octet-stream", query, nothing});
    return 0;
}
