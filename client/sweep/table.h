/* A sweep's results, with a row for each variant and kernel. */
#pragma once

#include "support/json.h"

typedef struct Table Table;

/* NULL-terminated. */
extern const char *const table_orders[];

/* `axes` outlives the table. `order` is one of table_orders, or NULL for that of the variants. */
Table *table_new(const GPtrArray *axes, const char *order);
void table_free(Table *table);

/* `kernel` is NULL for a variant without kernels, and `result` too for one that was refused. */
void table_add(Table *table, size_t variant, const json_t *result, const json_t *kernel);

void table_print(Table *table, bool as_csv);
