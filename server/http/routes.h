/* The table of routes, and how a request finds its own. The handlers are in the *_routes.c files. */
#pragma once

#include "server/http/exchange.h"

typedef struct {
    const char *method;  /* GET also answers HEAD */
    const char *pattern; /* a segment in braces is a parameter */
    Role role;           /* the least that may use it */
    Handler *handler;
    size_t (*body_limit)(const Exchange *exchange); /* sees the headers; NULL if the route takes no body */
} Route;

typedef struct {
    const Route *route; /* NULL if the path has no route for this method */
    char *methods;      /* then the methods that it has, for the Allow header */
    GStrv segments;     /* the decoded path, without its /nodes/NAME */
} RouteMatch;

/* `target` is still percent-encoded. NULL if some route has its path, and else the refusal. */
Problem *route_find(const char *node, const char *method, const char *target, RouteMatch *match);
const char *route_match_parameter(const RouteMatch *match, const char *name);
void route_match_clear(RouteMatch *match);

/* NULL if the node that a request has named is this one. */
Problem *route_check_node(const char *node, const char *named);

/* activity_routes.c */
Handler handle_list_jobs, handle_cancel_job, handle_usage;

/* compile_routes.c */
Handler handle_compile, handle_batch, handle_run, handle_check, handle_explain_key;
size_t compile_body_limit(const Exchange *exchange);

/* crash_routes.c */
Handler handle_list_crashes, handle_get_crash, handle_delete_crash, handle_get_crash_content,
    handle_get_bundle;

/* file_routes.c */
Handler handle_put_file, handle_get_file, handle_delete_file;
size_t file_body_limit(const Exchange *exchange);

/* link_routes.c */
Handler handle_create_link, handle_get_link, handle_get_link_file, handle_delete_link;
size_t link_body_limit(const Exchange *exchange);

/* page_routes.c */
Handler handle_page, handle_asset;

/* reduction_routes.c */
Handler handle_start_reduction, handle_get_reduction, handle_cancel_reduction;

/* result_routes.c */
Handler handle_get_result, handle_get_output, handle_get_artifact, handle_get_trace_step,
    handle_delete_result;

/* status_routes.c */
Handler handle_info, handle_nodes, handle_stats, handle_health, handle_metrics, handle_openapi;
