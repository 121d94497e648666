/* Threads meet at a barrier in rounds. Prints how often each function was entered. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 4, ROUNDS = 20, STEPS = 5000 };
static pthread_barrier_t barrier;

#ifdef COUNTERS
extern uint64_t irmill_count_main, irmill_count_worker, irmill_count_step;
#else
static _Atomic uint64_t irmill_count_main, irmill_count_worker, irmill_count_step;

static int same(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

void irmill_enter(const char *name) {
    if (same(name, "main"))
        irmill_count_main++;
    else if (same(name, "worker"))
        irmill_count_worker++;
    else
        irmill_count_step++;
}
#endif

static long step(long sum) {
    return sum + 1;
}

static void *worker(void *total) {
    long sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < STEPS; i++)
            sum = step(sum);
        pthread_barrier_wait(&barrier);
    }
    *(long *)total = sum;
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    long sums[THREADS], total = 0;
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, worker, &sums[i]);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        total += sums[i];
    }
    printf("total %ld, main %lu, worker %lu, step %lu\n", total, irmill_count_main, irmill_count_worker,
           irmill_count_step);
}
