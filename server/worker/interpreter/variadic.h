/* The arguments after the dots. They lie in memory as if the target had no registers left for them, so that
 * the code which a front end writes for va_arg finds them too. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* `cells` are those of all the call's arguments. */
Object *variadic_store(Machine *m, const Call *call, const Cell *cells);

void variadic_start(Machine *m, Cell list, Cell area);
void variadic_copy(Machine *m, Cell to, Cell from);
void variadic_next(Machine *m, Cell list, const Type *type, Cell *value);

/* A function that takes a va_list gets either a pointer to it or the list itself. This gives the place of the
 * next argument in both cases, and `variadic_take` moves it on. */
Cell variadic_cursor_of_argument(Machine *m, Cell argument);
void variadic_take(Machine *m, Cell *cursor, const Type *type, Cell *value);
