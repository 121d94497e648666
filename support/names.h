/* From a name back to the enum that a table of names is indexed by. */
#pragma once

#include <string.h>

/* It is `count` for a name that is not in the table, and for NULL. */
static inline unsigned names_index(const char *name, const char *const *names, unsigned count) {
    unsigned index = 0;
    while (index < count && !(name && strcmp(name, names[index]) == 0))
        index++;
    return index;
}
