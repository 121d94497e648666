/* lld hands a distributor only some of its options, and says nothing of the rest. */
#pragma once

/* Warns of each that is on the command line of this process's parent, unless the user has given the back ends
 * flags of their own. */
void lost_options_warn(void);
