/* The daemon's figures since it started, as JSON and as Prometheus text. Any thread may call these functions.
 */
#pragma once

#include "server/http/service.h"

/* `route` is the pattern of the request's route, or "" if it has none. */
void metrics_count_reply(unsigned http_status, const char *route, bool is_hit, int64_t duration_us);

json_t *metrics_to_json(const Service *service);

/* Free it with g_free. */
char *metrics_to_prometheus(const Service *service);

/* An idle connection was closed to make room for a new one. */
void metrics_count_eviction(void);
