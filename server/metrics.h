/* The daemon's figures since it started, as JSON and as Prometheus text. Any thread may call these functions.
 */
#pragma once

#include "server/service.h"

/* `route` is the pattern of the request's route, or "" if it has none. */
void metrics_count_reply(unsigned http_status, const char *route, bool is_hit, int64_t duration_us);

/* A user's job that gave a result. `signature` is that of its crash, or NULL. */
void metrics_count_job(const char *signature, int64_t queued_us, int64_t ran_us);

/* A compile request that asked the cache. */
void metrics_count_lookup(bool hit);

json_t *metrics_to_json(const Service *service);

/* Free it with g_free. */
char *metrics_to_prometheus(const Service *service);
