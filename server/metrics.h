/* The daemon's figures since it started, as JSON and as Prometheus text. Any thread may call these functions.
 */
#pragma once

#include "server/service.h"

void metrics_count_reply(unsigned http_status);

/* A compile request that asked the cache. */
void metrics_count_lookup(bool hit);

json_t *metrics_to_json(const Service *service);

/* Free it with g_free. */
char *metrics_to_prometheus(const Service *service);
