/* POST /v1/batch: many variants of one request, whose results come back as lines of JSON. */
#pragma once

#define BATCH_REPLY_TYPE "application/x-ndjson"

enum { BATCH_MOST_VARIANTS = 4096, BATCH_LONGEST_LABEL = 4096 };
