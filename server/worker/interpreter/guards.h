/* What a call promises about the memory that it touches: memory(...), nofree, tail, and noalias or readonly
 * parameters. A guard watches one such promise until its frame ends. A pointer parameter gets a tag, and what
 * is derived from it inherits that. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* Of a pointer that was made from a number, which might be based on anything. */
enum { TAG_UNKNOWN = (1 << 24) - 1 };

GArray *guards_new(void);

/* For the thread's newest frame. */
void guards_watch_effects(Machine *m);
void guards_watch_parameter(Machine *m, Cell *pointer, const ExtPromises *promises);

void guards_check_access(Machine *m, const Object *object, Cell pointer, uint64_t size, bool writes);
void guards_check_free(Machine *m, const Object *object);

/* The thread is about to have an effect outside of memory, such as output. */
void guards_check_outside_effect(Machine *m);
