/* Threads hand numbers over through a mutex and a condition, and then meet at a barrier. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { WORKERS = 3, ITEMS = 30 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static int offered;
static atomic_int total;
static _Thread_local int own;

static void *work(void *unused) {
    (void)unused;
    for (int i = 0; i < ITEMS / WORKERS; i++) {
        pthread_mutex_lock(&lock);
        while (!offered)
            pthread_cond_wait(&changed, &lock);
        own += offered;
        offered = 0;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&lock);
    }
    total += own;
    pthread_barrier_wait(&barrier);
    return NULL;
}

int main(void) {
    pthread_t threads[WORKERS];
    pthread_barrier_init(&barrier, NULL, WORKERS + 1);
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int item = 1; item <= ITEMS; item++) {
        pthread_mutex_lock(&lock);
        while (offered)
            pthread_cond_wait(&changed, &lock);
        offered = item;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&lock);
    }
    pthread_barrier_wait(&barrier);
    printf("%d %d\n", total, own);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
