/* Keeps hits quick while every core compiles. */
#pragma once

/* Asks for short time slices for the calling thread. From Linux 6.12, such a thread displaces a job as soon
 * as it wakes instead of at the next tick, and gets no larger share for it. Earlier kernels ignore the wish.
 */
void promptness_ask(void);
