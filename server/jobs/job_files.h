/* Lays out a job's files as the attachments that job_protocol.h describes. */
#pragma once

#include "schema/file_set.h"
#include "schema/job_protocol.h"

/* Sets the attachments from ATTACHMENT_FILE_LIST on. They are borrowed from the sets, whose files must have
 * their bytes, but for the list, which the caller unrefs. Of two files with one name, the job gets the
 * library. False, with errno, on failure. */
bool job_files_attach(const FileSet *files, const FileSet *libraries, Blob *attachments[ATTACHMENT_COUNT]);
