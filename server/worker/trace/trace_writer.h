/* Packs a trace's steps into chunks and sends them. Its memory is set aside at the start, so that a job whose
 * heap is full or corrupt can still send its last steps. */
#pragma once

#include "schema/trace_format.h"
#include "server/worker/ext/ext.h"

void trace_writer_start(void);

/* It fills in the step's sizes. False, with nothing added, once the trace has reached a limit. */
bool trace_writer_add(TraceStep step, const ExtBytes texts[TRACE_TEXT_COUNT]);

/* There is always room for this one, though its texts may be left out. It is sent at once. */
void trace_writer_add_last(TraceStep step, const ExtBytes texts[TRACE_TEXT_COUNT]);

void trace_writer_flush(void);
