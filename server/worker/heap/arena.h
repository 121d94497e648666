/* A job's own heap. The worker is linked with --wrap, so that LLVM's malloc and free come here.
 *
 * A general allocator would reuse the holes in the warm process's heap, and each page of those costs the job
 * a fault and a copy. A job has one thread and ends soon, so it is served from new huge pages, with no lock.
 * What is very large, or was allocated before, stays with the C library. */
#pragma once

/* Until this is called, and in a job that never calls it, the heap behaves as that of opt and llc. */
void arena_enable(void);
