#include "server/http/routes.h"

/* A test compares this table with schema/openapi.json and docs/api.md, and another tries every role. */
static const Route routes[] = {
    {"POST", "/v1/compile", ROLE_ANONYMOUS, .handler = handle_compile, .body_limit = compile_body_limit},
    {"POST", "/v1/run", ROLE_ANONYMOUS, .handler = handle_run, .body_limit = compile_body_limit},
    {"POST", "/v1/check", ROLE_ANONYMOUS, .handler = handle_check, .body_limit = compile_body_limit},
    {"POST", "/v1/batch", ROLE_ANONYMOUS, .handler = handle_batch, .body_limit = compile_body_limit},
    {"POST", "/v1/keys", ROLE_ANONYMOUS, .handler = handle_explain_key, .body_limit = compile_body_limit},
    {"GET", "/v1/results/{key}", ROLE_ANONYMOUS, .handler = handle_get_result},
    {"DELETE", "/v1/results/{key}", ROLE_COMPILE, .handler = handle_delete_result},
    {"GET", "/v1/results/{key}/output", ROLE_ANONYMOUS, .handler = handle_get_output},
    {"GET", "/v1/results/{key}/trace/{step}", ROLE_ANONYMOUS, .handler = handle_get_trace_step},
    {"GET", "/v1/results/{key}/artifacts/{sha256}", ROLE_ANONYMOUS, .handler = handle_get_artifact},
    {"PUT", "/v1/files/{sha256}", ROLE_ANONYMOUS, .handler = handle_put_file, .body_limit = file_body_limit},
    {"GET", "/v1/files/{sha256}", ROLE_ANONYMOUS, .handler = handle_get_file},
    {"DELETE", "/v1/files/{sha256}", ROLE_COMPILE, .handler = handle_delete_file},
    {"GET", "/v1/crashes", ROLE_COMPILE, .handler = handle_list_crashes},
    {"GET", "/v1/crashes/{id}", ROLE_ANONYMOUS, .handler = handle_get_crash},
    {"DELETE", "/v1/crashes/{id}", ROLE_COMPILE, .handler = handle_delete_crash},
    {"GET", "/v1/crashes/{id}/input", ROLE_ANONYMOUS, .handler = handle_get_crash_content},
    {"GET", "/v1/crashes/{id}/files/{sha256}", ROLE_ANONYMOUS, .handler = handle_get_crash_content},
    {"GET", "/v1/crashes/{id}/bundle", ROLE_ANONYMOUS, .handler = handle_get_bundle},
    {"POST", "/v1/reductions", ROLE_ANONYMOUS, .handler = handle_start_reduction,
     .body_limit = compile_body_limit},
    {"GET", "/v1/reductions/{id}", ROLE_ANONYMOUS, .handler = handle_get_reduction},
    {"DELETE", "/v1/reductions/{id}", ROLE_ANONYMOUS, .handler = handle_cancel_reduction},
    {"POST", "/v1/links", ROLE_ANONYMOUS, .handler = handle_create_link, .body_limit = link_body_limit},
    {"GET", "/v1/links/{id}", ROLE_ANONYMOUS, .handler = handle_get_link},
    {"DELETE", "/v1/links/{id}", ROLE_COMPILE, .handler = handle_delete_link},
    {"GET", "/v1/links/{id}/files/{sha256}", ROLE_ANONYMOUS, .handler = handle_get_link_file},
    {"GET", "/v1/info", ROLE_ANONYMOUS, .handler = handle_info},
    {"GET", "/v1/nodes", ROLE_ANONYMOUS, .handler = handle_nodes},
    {"GET", "/v1/stats", ROLE_ANONYMOUS, .handler = handle_stats},
    {"GET", "/v1/usage", ROLE_COMPILE, .handler = handle_usage},
    {"GET", "/v1/jobs", ROLE_COMPILE, .handler = handle_list_jobs},
    {"DELETE", "/v1/jobs/{id}", ROLE_ADMIN, .handler = handle_cancel_job},
    {"GET", "/healthz", ROLE_STRANGER, .handler = handle_health},
    {"GET", "/metrics", ROLE_ADMIN, .handler = handle_metrics},
    {"GET", "/openapi.json", ROLE_STRANGER, .handler = handle_openapi},
    {"GET", "/", ROLE_STRANGER, .handler = handle_page},
    {"GET", "/assets/{name}", ROLE_STRANGER, .handler = handle_asset},
};

enum { MOST_SEGMENTS = 16 };

/* Splits before it decodes, so that an escaped '/' or NUL cannot change the path. NULL if it has one. */
static GStrv split_path(const char *path) {
    if (*path != '/')
        return NULL;
    g_auto(GStrv) segments = g_strsplit(path + 1, "/", MOST_SEGMENTS);
    for (char **segment = segments; *segment; segment++) {
        char *decoded = g_uri_unescape_string(*segment, "/");
        if (!decoded)
            return NULL;
        g_free(*segment);
        *segment = decoded;
    }
    return g_steal_pointer(&segments);
}

static bool is_text(const char *start, size_t length, const char *text) {
    return strncmp(start, text, length) == 0 && !text[length];
}

static bool path_matches(const char *pattern, char *const *segments) {
    if (g_str_equal(pattern, "/"))
        return !*segments || (!**segments && !segments[1]);
    for (; *pattern && *segments; segments++) {
        size_t length = strcspn(++pattern, "/");
        if (*pattern == '{' ? !**segments : !is_text(pattern, length, *segments))
            return false;
        pattern += length;
    }
    return !*pattern && !*segments;
}

Problem *route_check_node(const char *node, const char *named) {
    return g_str_equal(named, node)
               ? NULL
               : problem_new(404, "unknown_node", "this is the node '%s', not '%s'", node, named);
}

static Problem *remove_node_prefix(const char *node, GStrv segments) {
    if (g_strcmp0(segments[0], "nodes") != 0 || !segments[1])
        return NULL;
    Problem *problem = route_check_node(node, segments[1]);
    if (problem)
        return problem;
    g_free(segments[0]);
    g_free(segments[1]);
    memmove(segments, segments + 2, (g_strv_length(segments + 2) + 1) * sizeof *segments);
    return NULL;
}

static char *methods_of(char *const *segments) {
    GString *methods = g_string_new(NULL);
    for (const Route *route = routes; route < routes + G_N_ELEMENTS(routes); route++)
        if (path_matches(route->pattern, segments))
            g_string_append_printf(methods, "%s%s%s", methods->len ? ", " : "", route->method,
                                   g_str_equal(route->method, "GET") ? ", HEAD" : "");
    return g_string_free(methods, methods->len == 0);
}

static Problem *no_such_path(const char *path) {
    return problem_with_hint(problem_new(404, "not_found", "there is nothing at %s", path),
                             g_strdup("/openapi.json lists the routes"));
}

Problem *route_find(const char *node, const char *method, const char *target, RouteMatch *match) {
    g_autofree char *path = g_strndup(target, strcspn(target, "?"));
    match->segments = split_path(path);
    Problem *problem = match->segments ? remove_node_prefix(node, match->segments) : no_such_path(path);
    if (problem)
        return problem;
    const char *wanted = g_str_equal(method, "HEAD") ? "GET" : method;
    for (const Route *route = routes; route < routes + G_N_ELEMENTS(routes); route++)
        if (g_str_equal(route->method, wanted) && path_matches(route->pattern, match->segments)) {
            match->route = route;
            return NULL;
        }
    match->methods = methods_of(match->segments);
    return match->methods ? NULL : no_such_path(path);
}

const char *route_match_parameter(const RouteMatch *match, const char *name) {
    char **segment = match->segments;
    for (const char *pattern = match->route->pattern; pattern; pattern = strchr(pattern + 1, '/'), segment++)
        if (pattern[1] == '{' && is_text(pattern + 2, strcspn(pattern + 2, "}"), name))
            return *segment;
    return NULL;
}

void route_match_clear(RouteMatch *match) {
    g_strfreev(match->segments);
    g_free(match->methods);
}
