#include "server/http/origin.h"

static bool is_listed(char *const *list, const char *name) {
    for (; *list; list++)
        if (**list && (g_str_equal(*list, "*") || g_ascii_strcasecmp(*list, name) == 0))
            return true;
    return false;
}

static char *without_port(const char *host) {
    return *host == '[' ? g_strndup(host + 1, strcspn(host + 1, "]")) : g_strndup(host, strcspn(host, ":"));
}

/* A page can point its own DNS name at this machine, and so become the "same" origin. It cannot do that with
 * an address, or with localhost. */
static Problem *check_host(const char *host, const Listener *listener, const Settings *settings) {
    if (!host || !listener->host)
        return NULL;
    g_autofree char *name = without_port(host);
    if (g_hostname_is_ip_address(name) || g_ascii_strcasecmp(name, "localhost") == 0 ||
        g_ascii_strcasecmp(name, listener->host) == 0 || is_listed(settings->allow_host, name) ||
        is_listed(settings->allow_host, host))
        return NULL;
    return problem_with_hint(
        problem_new(403, "forbidden_host", "this server does not answer to the name '%s'", name),
        g_strdup("its operator can allow a name with --allow-host"));
}

static bool is_same_origin(const char *origin, const char *host) {
    const char *authority = strstr(origin, "://");
    return host && authority && g_ascii_strcasecmp(authority + strlen("://"), host) == 0;
}

Problem *origin_check(Exchange *exchange, const Listener *listener) {
    const Settings *settings = exchange_service(exchange)->settings;
    const char *host = exchange_header(exchange, "Host"), *origin = exchange_header(exchange, "Origin");
    Problem *problem = check_host(host, listener, settings);
    if (problem || !origin || is_same_origin(origin, host))
        return problem;
    if (!is_listed(settings->allow_origin, origin))
        return problem_with_hint(
            problem_new(403, "forbidden_origin", "pages of '%s' may not use this server", origin),
            g_strdup("its operator can allow an origin with --allow-origin"));
    exchange_add_header(exchange, "Access-Control-Allow-Origin", origin);
    exchange_add_header(exchange, "Access-Control-Expose-Headers", "*");
    exchange_add_header(exchange, "Vary", "Origin");
    return NULL;
}

void origin_answer_options(Exchange *exchange, const char *methods) {
    exchange_add_header(exchange, "Allow", methods);
    if (exchange_header(exchange, "Origin")) {
        exchange_add_header(exchange, "Access-Control-Allow-Methods", methods);
        /* To a browser, '*' is every header but this one. */
        exchange_add_header(exchange, "Access-Control-Allow-Headers", "Authorization, *");
    }
    exchange_reply(exchange, 204, NULL, NULL);
}
