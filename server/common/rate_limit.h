/* Lets each client do something so many times a minute, all at once if it likes. Any thread may use one. */
#pragma once

#include <stdint.h>

typedef struct RateLimit RateLimit;

RateLimit *rate_limit_new(int64_t per_minute);
void rate_limit_free(RateLimit *limit);

/* 0 if the client may go ahead, which is then counted; else the seconds that it should wait. */
unsigned rate_limit_take(RateLimit *limit, const char *client);
