/* What came of one HTTP exchange. */
#pragma once

#include "support/blob.h"

#include <stdint.h>

typedef struct {
    unsigned status;
    int64_t retry_after_s; /* 0 if the reply names none */
    Blob *body;

    /* The rest of a result whose body is its bare output. For any other, `sha256` is empty. */
    Digest sha256;
    bool cached;
    char llvm_version[64];
} Answer;

typedef enum {
    DELIVERY_ANSWERED,
    DELIVERY_UNREACHABLE, /* nothing listens there */
    DELIVERY_BROKEN,      /* the connection ended early, so another try may work */
    DELIVERY_LATE,
    DELIVERY_FAILED,
} Delivery;
