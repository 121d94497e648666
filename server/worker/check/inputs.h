/* The arguments of a trial, and the memory that lies outside the module. */
#pragma once

#include "server/worker/check/trial.h"

/* The two parts of Surroundings that concern memory, and a BufferMaker. All have the trial as their user. */
void inputs_fill(Machine *m, Object *object);
Object *inputs_page_at(Machine *m, uint64_t address);
Object *inputs_buffer(Machine *m, unsigned number, unsigned pointer_bits, void *trial);

/* For either machine, as the source's function asks for them. */
void inputs_make_arguments(Trial *trial, Machine *m, Cell *cells);
