/* Threads and their stacks of frames. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* It has no frame yet. */
Thread *thread_new(Machine *m);
void thread_free(void *thread);

/* Something has changed for which threads may be waiting. Each then tries its call again. */
void threads_wake(Machine *m);

/* Room for that many cells above the current thread's frames. All its cells may move. */
Cell *frames_make_room(Machine *m, uint64_t cells);

/* The arguments are in that room. `call` is NULL if the interpreter itself is the caller. */
void frames_push(Machine *m, Function *function, const Call *call);
void frames_pop(Machine *m);

/* Memory that lasts as long as the newest frame. */
Object *frames_allocate(Machine *m, uint64_t size, uint64_t align, unsigned pointer_bits);

/* Frees the thread's newest allocas, until that many are left. */
void frames_release(Machine *m, size_t allocas);

/* The function that a pointer is the address of. */
Function *function_at(Machine *m, Cell pointer);
