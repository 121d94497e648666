/* The table of what each toolchain makes of a crash. */
#pragma once

#include "schema/history.h"

#include <stdio.h>

/* A line for each of the rows, the oldest release first, and then the summary. */
void history_table_print(FILE *stream, const json_t *rows);

/* Which releases have the bug, in a sentence, for g_free. */
char *history_summary(const json_t *rows);
