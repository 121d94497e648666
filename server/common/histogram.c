#include "server/common/histogram.h"

/* From a hit in memory to the longest time limit that a job has by default. */
static const int64_t bounds_us[HISTOGRAM_BOUNDS] = {
    100,    250,    500,     1000,    2500,    5000,     10000,    25000,    50000,    100000,
    250000, 500000, 1000000, 2500000, 5000000, 10000000, 30000000, 60000000, 600000000};

void histogram_add(Histogram *histogram, int64_t duration_us) {
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && duration_us > bounds_us[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->total_us += duration_us;
}

static double in_seconds(int64_t duration_us) {
    return (double)duration_us / G_USEC_PER_SEC;
}

void histogram_append(const Histogram *histogram, const char *name, const char *label, GString *text) {
    g_autofree char *alone = label ? g_strdup_printf("{%s}", label) : g_strdup("");
    g_autofree char *first = label ? g_strconcat(label, ",", NULL) : g_strdup("");
    int64_t count = 0;
    for (size_t bucket = 0; bucket <= HISTOGRAM_BOUNDS; bucket++) {
        char bound[G_ASCII_DTOSTR_BUF_SIZE] = "+Inf";
        if (bucket < HISTOGRAM_BOUNDS)
            g_ascii_formatd(bound, sizeof bound, "%g", in_seconds(bounds_us[bucket]));
        count += histogram->counts[bucket];
        g_string_append_printf(text, "%s_bucket{%sle=\"%s\"} %" G_GINT64_FORMAT "\n", name, first, bound,
                               count);
    }
    g_string_append_printf(text, "%s_sum%s %f\n", name, alone, in_seconds(histogram->total_us));
    g_string_append_printf(text, "%s_count%s %" G_GINT64_FORMAT "\n", name, alone, count);
}
