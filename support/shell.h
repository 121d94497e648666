/* Words as a shell would take them back, with quotes only where they are needed. Free them with g_free. */
#pragma once

char *shell_word(const char *word);
char *shell_line(char *const *words);
