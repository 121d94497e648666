/* Gathers what a job sends and prints. A job may have been taken over by its input, so every part is checked
 * and bounded here, and nothing of it is passed on unread. */
#pragma once

#include "schema/job_protocol.h"
#include "schema/result.h"

typedef enum { PRINTED_STDOUT, PRINTED_STDERR, PRINTED_COUNT } Printed;

typedef struct JobReport JobReport;

JobReport *job_report_new(void);
void job_report_free(JobReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobReport, job_report_free)

/* Takes the next bytes from the channel. False once the report is complete, or the bytes make no sense. */
bool job_report_add_events(JobReport *report, const char *bytes, size_t size);
void job_report_add_printed(JobReport *report, Printed stream, const char *bytes, size_t size);

const char *job_report_stderr(const JobReport *report);

/* Whether the job used a ready-made target machine. */
bool job_report_was_primed(const JobReport *report);

/* NULL unless the job refused the request. */
const Problem *job_report_refusal(const JobReport *report);

/* Turns a report that gave no result into that of a crash. */
void job_report_blame_plugin(JobReport *report);

/* Call it once, or again after the above. The result, without its output. NULL if the job neither finished
 * nor told a failure to the end, and had time left.
 */
Result *job_report_result(JobReport *report, const Request *request, bool timed_out);

/* Gives a result that is no failure its artifacts and its output, from all that the job wrote. False if that
 * is not what the job announced. */
bool job_report_share_out(const JobReport *report, Blob *written, Result *result);
