/* What came of one HTTP exchange. */
#pragma once

#include "support/blob.h"

#include <stdint.h>

typedef struct {
    unsigned status;
    int64_t retry_after_s; /* 0 if the reply names none */
    Blob *body;
    bool is_lines; /* a batch's reply, which goes to the call's `on_line` and leaves `body` empty */

    /* The rest of a result whose body is its bare output. For any other, `sha256` is empty. */
    Digest sha256;
    bool cached;
    char llvm_version[64];
} Answer;

typedef void LineHandler(const char *line, size_t size, void *data);

typedef enum {
    DELIVERY_ANSWERED,
    DELIVERY_UNREACHABLE, /* nothing listens there */
    DELIVERY_BROKEN,      /* the connection ended early, so another try may work */
    DELIVERY_LATE,
    DELIVERY_FAILED,
} Delivery;
