/* The command that lld lists for a job leaves the target to the defaults of clang's driver, such as RISC-V's
 * compressed instructions. lld's own back ends take it from the link and the module, and so must ours. */
#pragma once

#include "client/launcher/driver.h"
#include "client/thinlto/job_list.h"

/* `linker` holds lld's arguments, or is NULL. */

bool target_is_pic(const JobList *list, char *const *linker, const ThinJob *job);

/* There lld's back ends take the object's ABI from a function, which no command of clang does. */
bool target_is_mips(char *const *command);

/* The command, with its relocation model spelt out. */
GStrv target_command(char *const *command, bool is_pic);

/* Leaves one cc1 command in `answer`, for lld's target. Returns NULL, or why there is none, for the caller to
 * free. */
char *target_ask_driver(const char *compiler, char *const *command, char *const *linker,
                        DriverAnswer *answer);
