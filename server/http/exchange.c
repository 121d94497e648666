#include "server/http/internal.h"

static Address peer_address(const HttpServer *server, struct MHD_Connection *connection) {
    if (!server->listener->host)
        return (Address){.is_unix = true};
    return address_of_socket(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
}

Exchange *exchange_new(HttpServer *server, struct MHD_Connection *connection, const char *target) {
    Exchange *exchange = g_atomic_rc_box_new0(Exchange);
    exchange->server = server;
    server->exchanges++;
    exchange->connection = connection;
    exchange->peer = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    exchange->started_at = g_get_monotonic_time();
    exchange->target = g_strdup(target);
    exchange->headers = g_ptr_array_new();
    exchange->client = peer_address(server, connection);
    exchange->caller.role = ROLE_STRANGER;
    return exchange;
}

static void drop_headers_from(Exchange *exchange, guint first) {
    for (guint i = first + 1; i < exchange->headers->len; i += 2)
        g_free(exchange->headers->pdata[i]);
    g_ptr_array_set_size(exchange->headers, (gint)first);
}

/* The claim goes last, or the budget would let another reply in while this one still takes its memory. */
static void drop_reply(Exchange *exchange) {
    g_clear_pointer(&exchange->reply, rope_unref);
    g_clear_pointer(&exchange->entry, entry_unref);
    claim_release(&exchange->claim);
}

static void clear_exchange(void *box) {
    Exchange *exchange = box;
    exchange_set_state(exchange, NULL, NULL);
    exchange->server->body_bytes -= (int64_t)exchange->charged;
    drop_headers_from(exchange, 0);
    g_ptr_array_unref(exchange->headers);
    route_match_clear(&exchange->match);
    problem_free(exchange->refusal);
    blob_writer_free(exchange->writer);
    exchange->server->last_active = g_get_monotonic_time();
    exchange->server->exchanges--;
    blob_unref(exchange->body);
    drop_reply(exchange);
    g_clear_pointer(&exchange->stream, stream_free);
    g_free(exchange->method);
    g_free(exchange->target);
}

void exchange_unref(Exchange *exchange) {
    g_atomic_rc_box_release_full(exchange, clear_exchange);
}

const Service *exchange_service(const Exchange *exchange) {
    return exchange->server->service;
}

const Caller *exchange_caller(const Exchange *exchange) {
    return &exchange->caller;
}

const char *exchange_namespace(const Exchange *exchange) {
    return exchange->caller.space;
}

const Settings *exchange_limits(const Exchange *exchange) {
    return exchange->caller.owner.limits;
}

const char *exchange_parameter(const Exchange *exchange, const char *name) {
    return route_match_parameter(&exchange->match, name);
}

const char *exchange_header(const Exchange *exchange, const char *name) {
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

bool exchange_header_names_type(const Exchange *exchange, const char *name, const char *type) {
    size_t length = strlen(type);
    for (const char *item = exchange_header(exchange, name); item; item = strchr(item, ',')) {
        item += strspn(item, ", \t");
        if (strcspn(item, ",; \t") == length && g_ascii_strncasecmp(item, type, length) == 0)
            return true;
    }
    return false;
}

typedef struct {
    QueryVisitor *visit;
    void *data;
    bool (*is_list)(const char *name); /* may be NULL */
    GPtrArray *seen;                   /* names and values in turn, of those that are no lists */
    Problem *problem;
} QueryWalk;

/* Saying the same twice loses nothing. */
static Problem *check_one_value(QueryWalk *walk, const char *name, const char *value) {
    if (walk->is_list && walk->is_list(name))
        return NULL;
    for (guint i = 0; i < walk->seen->len; i += 2) {
        const char *earlier = walk->seen->pdata[i + 1];
        if (g_str_equal(walk->seen->pdata[i], name))
            return g_str_equal(earlier, value)
                       ? NULL
                       : problem_in_field("invalid_value", name,
                                          "%s can be given once, but is both '%.200s' and '%.200s'", name,
                                          earlier, value);
    }
    g_ptr_array_add(walk->seen, (char *)name);
    g_ptr_array_add(walk->seen, (char *)value);
    return NULL;
}

static enum MHD_Result visit_parameter(void *data, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name,
                                       size_t name_size, const char *value, size_t value_size) {
    QueryWalk *walk = data;
    if (strlen(name) != name_size || (value && strlen(value) != value_size))
        walk->problem = problem_in_field("invalid_value", name, "%s holds a NUL character", name);
    else if (*name || value)
        walk->problem = walk->visit(walk->data, name, value);
    if (!walk->problem)
        walk->problem = check_one_value(walk, name, value ? value : "");
    return walk->problem ? MHD_NO : MHD_YES;
}

Problem *exchange_visit_query(const Exchange *exchange, QueryVisitor *visit, void *data) {
    return exchange_visit_query_with_lists(exchange, NULL, visit, data);
}

Problem *exchange_visit_query_with_lists(const Exchange *exchange, bool (*is_list)(const char *name),
                                         QueryVisitor *visit, void *data) {
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    QueryWalk walk = {.visit = visit, .data = data, .is_list = is_list, .seen = seen};
    MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, visit_parameter, &walk);
    return walk.problem;
}

Blob *exchange_body(const Exchange *exchange) {
    return exchange->body;
}

void exchange_set_state(Exchange *exchange, void *state, GDestroyNotify free_state) {
    if (exchange->free_state)
        exchange->free_state(exchange->state);
    exchange->state = state;
    exchange->free_state = free_state;
}

void *exchange_state(const Exchange *exchange) {
    return exchange->state;
}

void exchange_run_step(void *exchange, G_GNUC_UNUSED void *unused) {
    ((Exchange *)exchange)->step(exchange);
    exchange_unref(exchange);
}

bool exchange_is_deferred(const Exchange *exchange) {
    return exchange->stream || exchange->phase == PHASE_DEFERRED;
}

static void defer_to(GThreadPool *pool, Exchange *exchange, Handler *step) {
    HttpServer *server = exchange->server;
    if (exchange_is_deferred(exchange)) {
        step(exchange);
        return;
    }
    /* Counted before the check, so that a stopping server either sees this connection or is seen by it. */
    server->suspended++;
    if (server->stopping) {
        server->suspended--;
        exchange_refuse(exchange, problem_shutting_down());
        return;
    }
    exchange->phase = PHASE_DEFERRED;
    exchange->step = step;
    MHD_suspend_connection(exchange->connection);
    g_thread_pool_push(pool, g_atomic_rc_box_acquire(exchange), NULL);
}

void exchange_defer(Exchange *exchange, Handler *step) {
    defer_to(exchange->server->helpers, exchange, step);
}

void exchange_defer_lookup(Exchange *exchange, Handler *step) {
    defer_to(exchange->server->finders, exchange, step);
}

void exchange_defer_deletion(Exchange *exchange, Handler *step) {
    if (caller_may_delete(&exchange->caller))
        exchange_defer(exchange, step);
    else
        exchange_refuse(exchange, access_refusal(&exchange->caller, "delete from a shared namespace"));
}

static void report_hangup(void *exchange) {
    ((Exchange *)exchange)->hung_up(exchange);
    exchange_unref(exchange);
}

void exchange_on_hangup(Exchange *exchange, Handler *hung_up) {
    exchange->hung_up = hung_up;
    if (!watchdog_watch(exchange->server->watchdog, &exchange->watch, exchange->peer, report_hangup,
                        g_atomic_rc_box_acquire(exchange)))
        exchange_unref(exchange);
}

void exchange_note(Exchange *exchange, const char *word) {
    exchange->note = word;
}

void exchange_name_module(Exchange *exchange, const Request *request) {
    const char *name = request && request->name ? request->name : "";
    size_t length = strlen(name), room = sizeof exchange->module_name - sizeof "...";
    g_snprintf(exchange->module_name, sizeof exchange->module_name, "%s%s", length > room ? "..." : "",
               name + length - MIN(length, room));
}

void exchange_add_header(Exchange *exchange, const char *name, const char *value) {
    g_ptr_array_add(exchange->headers, (char *)name);
    g_ptr_array_add(exchange->headers, g_strdup(value));
}

void exchange_prepare_reply(Exchange *exchange) {
    exchange->own_headers = exchange->headers->len;
    exchange->claim = (Claim){.budget = exchange_service(exchange)->reply_budget,
                              .caller = exchange->caller.owner.name,
                              .is_public = !caller_has_role(&exchange->caller, ROLE_COMPILE)};
}

Claim *exchange_claim(Exchange *exchange) {
    return &exchange->claim;
}

bool exchange_refuse_if_past_budget(Exchange *exchange) {
    Problem *problem = claim_refusal(&exchange->claim);
    if (!problem)
        return false;
    drop_headers_from(exchange, exchange->own_headers);
    exchange_refuse(exchange, problem);
    return true;
}

bool exchange_hold_entry(Exchange *exchange, Entry *entry) {
    if (!exchange->entry && claim_share(&exchange->claim, entry, entry->weight))
        exchange->entry = entry_ref(entry);
    return !exchange_refuse_if_past_budget(exchange);
}

void exchange_reply_uncounted(Exchange *exchange, unsigned status, const char *type, Rope *body) {
    if (type)
        exchange_add_header(exchange, "Content-Type", type);
    exchange->status = status;
    exchange->reply = body;
    if (exchange->phase != PHASE_DEFERRED)
        return;
    struct MHD_Connection *connection = exchange->connection;
    if (watchdog_unwatch(exchange->server->watchdog, &exchange->watch))
        exchange_unref(exchange);
    MHD_resume_connection(connection);
}

void exchange_reply_rope(Exchange *exchange, unsigned status, const char *type, Rope *body) {
    /* A small reply then goes out in one write, and keeps nothing large alive. */
    if (rope_size(body) <= LARGEST_FREE_REPLY && !rope_bytes(body))
        rope_flatten(body);
    if (exchange->entry || claim_share(&exchange->claim, body, rope_weight(body))) {
        exchange_reply_uncounted(exchange, status, type, body);
        return;
    }
    rope_unref(body);
    exchange_refuse_if_past_budget(exchange);
}

void exchange_reply(Exchange *exchange, unsigned status, const char *type, Blob *body) {
    exchange_reply_rope(exchange, status, type, rope_new(body));
}

void exchange_reply_text(Exchange *exchange, unsigned status, const char *type, char *text) {
    g_autoptr(Blob) body = blob_take(text, strlen(text), NULL);
    exchange_reply(exchange, status, type, body);
}

/* Takes `json`. */
static Rope *line_of(json_t *json) {
    char *text = json_to_text(json);
    json_decref(json);
    size_t size = strlen(text);
    text[size] = '\n'; /* in place of the NUL */
    g_autoptr(Blob) line = blob_take(text, size + 1, NULL);
    return rope_new(line);
}

void exchange_reply_json(Exchange *exchange, unsigned status, json_t *json) {
    exchange_reply_rope(exchange, status, "application/json", line_of(json));
}

void exchange_refuse(Exchange *exchange, Problem *problem) {
    bool is_passing = problem->http_status == MHD_HTTP_TOO_MANY_REQUESTS ||
                      problem->http_status == MHD_HTTP_SERVICE_UNAVAILABLE;
    exchange_refuse_for(exchange, is_passing ? MAX(exchange->retry_after_s, 1) : 0, problem);
}

void exchange_refuse_for(Exchange *exchange, unsigned retry_after_s, Problem *problem) {
    g_autofree char *seconds = retry_after_s ? g_strdup_printf("%u", retry_after_s) : NULL;
    if (seconds)
        exchange_add_header(exchange, "Retry-After", seconds);
    if (problem->http_status == MHD_HTTP_UNAUTHORIZED)
        exchange_add_header(exchange, "WWW-Authenticate",
                            g_str_equal(problem->code, "invalid_token")
                                ? "Bearer realm=\"irmill\", error=\"invalid_token\""
                                : "Bearer realm=\"irmill\"");
    if (problem != exchange->refusal)
        problem_free(exchange->refusal);
    exchange->refusal = problem;
    exchange_note(exchange, problem->code);
    drop_reply(exchange);
    exchange_reply_uncounted(exchange, problem->http_status, "application/json",
                             line_of(problem_to_json(problem)));
}
