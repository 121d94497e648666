/* Moves page faults out of a job's way. All of it is only a saving, so failures are ignored. */
#pragma once

/* In the warm process, once: makes its forks inherit the pages of code and constants that it uses, huge ones
 * if it can. */
void pages_hand_down(void);

/* In a job process that has time to spare: takes its own copy of the program's variables. */
void pages_take_variables(void);
