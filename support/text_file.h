/* Small text files that people edit: settings, tokens and certificates. */
#pragma once

#include <glib.h>

/* For a GRegex: a space of any kind, such as the no-break one that comes along from a web page. */
#define TEXT_FILE_BLANK "[\\s\\p{Z}\\p{Cf}]"

/* Takes such spaces off both ends of a text in UTF-8, in place. */
char *text_file_trim(char *text);

/* The text with each line trimmed and ending in LF, however it was saved, for g_free. NULL, with a message
 * that names the file but quotes none of it, if it cannot be read, is not UTF-8, or is larger than 16 MiB. */
char *text_file_read(const char *path, GError **error);
