/* The formats of printf. */
#pragma once

#include "server/worker/interpreter/machine.h"

typedef struct {
    GString *text;  /* it lasts until the next call of the library */
    size_t certain; /* how much of it is the same in every run */
} Formatted;

/* The format is the argument at `index`. The values follow it, or with `takes_list` a va_list does. */
Formatted format_call(Machine *m, const Invocation *call, size_t index, bool takes_list);
