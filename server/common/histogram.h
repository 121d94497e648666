/* How long things took, in the buckets of a Prometheus histogram. A zeroed one is empty. Any thread may call
 * these functions, and none of them locks. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum { HISTOGRAM_BOUNDS = 19 };

typedef struct {
    _Atomic int64_t counts[HISTOGRAM_BOUNDS + 1], total_us;
} Histogram;

void histogram_add(Histogram *histogram, int64_t duration_us);

/* Appends the samples of the metric `name`, in seconds. `label` is one such as class="hit", or NULL. */
void histogram_append(const Histogram *histogram, const char *name, const char *label, GString *text);
