/* What a job tells the daemon, and the ways in which it ends without a failure. */
#pragma once

#include "schema/job_protocol.h"
#include "schema/problem.h"
#include "server/worker/ext/ext.h"

#include <stdnoreturn.h>

/* These are async-signal-safe. A text is cut to the largest event. */
void events_send(EventType type, const void *bytes, size_t size);
void events_send_text(EventType type, const char *text);
void events_send_in_pieces(EventType type, const char *bytes, size_t size);
void events_send_progress(void);

/* Starts the clock of a stage, and stops that of the one before. */
void events_enter_stage(Stage stage);
Stage events_stage(void);

void events_note_priming(void);

/* `hint` may be NULL. The job goes on after an error, as llc does. */
void events_diagnose(const ExtDiagnostic *diagnostic, const char *hint);

/* The same for a message of irmill's own. `function` may be NULL too. */
void events_say(LLVMDiagnosticSeverity severity, const char *function, const char *hint, const char *format,
                ...) G_GNUC_PRINTF(4, 5);

/* From here on diagnostics go to this function, and not to the daemon. */
void events_print_diagnostics_with(ExtDiagnosticHandler *print);

/* For the one who gathers events to send them later. It is called as the job ends; after a failure with the
 * pass that was running, and then it must not use the heap. */
typedef void HeldBackSender(const ExtRunningPass *running);
void events_hold_back(HeldBackSender *sender);
void events_send_held_back(const ExtRunningPass *running);

/* What crashes, diagnostics and traces call a pass. It points into `pass`. */
const char *events_name_of_pass(const char *pass);

/* To the job's standard output. */
void events_print_line(const char *text);

/* The result's "reports", which are sent when the job ends. */
json_t *events_reports(void);

/* Ends the job with the status `error` if any diagnostic so far was one. */
void events_stop_after_errors(void);

/* The input is at fault. `hint` may be NULL. */
noreturn void events_end_in_error(const char *hint, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The request is at fault. */
noreturn void events_refuse(const Problem *problem);

noreturn void events_end_with_output(ExtBytes output, uint64_t limit);
