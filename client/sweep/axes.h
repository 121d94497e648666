/* What a sweep varies. Its variants are all the combinations, with the last axis changing fastest. */
#pragma once

#include "schema/request.h"

typedef struct {
    char *name; /* as typed */
    const RequestField *field;
    char *prefix; /* turns a value into an item of that field */
    GPtrArray *values;
} Axis;

/* From the values of --vary, to a list of Axis. An axis cannot replace a value of `shared`. */
Problem *axes_parse(char *const *flags, const Request *shared, GPtrArray **axes) G_GNUC_WARN_UNUSED_RESULT;

size_t axes_count_variants(const GPtrArray *axes);
bool axes_vary(const GPtrArray *axes, const char *field);
const char *axes_value(const GPtrArray *axes, size_t variant, guint axis);

/* Such as "cpu=gfx90a passes=sroa", for g_free. */
char *axes_label(const GPtrArray *axes, size_t variant);

/* Gives `request` that variant's values. */
Problem *axes_apply(const GPtrArray *axes, size_t variant, Request *request) G_GNUC_WARN_UNUSED_RESULT;
