/* Shows a request's headers to server/access/, before any of its body is kept. */
#include "server/http/internal.h"

/* A proxy may add a line of its own after the client's, so all lines count, in order. */
static enum MHD_Result gather_forwarded(void *list, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name,
                                        const char *value) {
    if (value && g_ascii_strcasecmp(name, "X-Forwarded-For") == 0)
        g_string_append_printf(list, ",%s", value);
    return MHD_YES;
}

void gate_find_client(Exchange *exchange) {
    g_autoptr(GString) forwarded = g_string_new(NULL);
    MHD_get_connection_values(exchange->connection, MHD_HEADER_KIND, gather_forwarded, forwarded);
    exchange->client =
        access_find_client(exchange_service(exchange)->access, exchange->client, forwarded->str);
}

Problem *gate_admit(Exchange *exchange) {
    Access *access = exchange_service(exchange)->access;
    /* Without a route it is a preflight, to which a browser adds no token. */
    Role needed = exchange->match.route ? exchange->match.route->role : ROLE_STRANGER;
    Credentials credentials = {exchange->client, exchange_header(exchange, "Authorization"),
                               exchange_header(exchange, "Irmill-Namespace")};
    Problem *problem = access_admit(access, &credentials, needed, &exchange->caller);
    if (problem || needed == ROLE_STRANGER)
        return problem;
    exchange->retry_after_s = access_take_turn(access, &exchange->caller);
    if (!exchange->retry_after_s)
        return NULL;
    return problem_new(429, "rate_limited", "too many requests without a token; try again in %u s",
                       exchange->retry_after_s);
}
