/* Puts users' text into a report so that it stays text. */
#pragma once

#include <glib.h>

void markdown_add_code(GString *report, const char *text);
void markdown_add_block(GString *report, const char *language, const char *bytes, size_t size);

/* Nothing if there is no text. */
void markdown_add_section(GString *report, const char *heading, const char *text, size_t longest);

/* Takes `report`, and shows its control characters as <U+001B>, since people print it in a terminal. */
char *markdown_finish(GString *report);
