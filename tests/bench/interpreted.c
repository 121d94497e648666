/* Work for two interpreters. WORK chooses which. */
#include <stdio.h>

enum { SIEVE, MATRICES, RECURSION, SORTING };
enum { NUMBERS = 200000, SIDE = 60, ITEMS = 1200 };

#ifndef WORK
#define WORK SIEVE
#endif

static char is_crossed[NUMBERS];
static double left[SIDE][SIDE], right[SIDE][SIDE];
static unsigned items[ITEMS];

static int count_primes(void) {
    int count = 0;
    for (int i = 2; i < NUMBERS; i++) {
        if (is_crossed[i])
            continue;
        count++;
        for (int k = 2 * i; k < NUMBERS; k += i)
            is_crossed[k] = 1;
    }
    return count;
}

static int multiply(void) {
    double sum = 0;
    for (int i = 0; i < SIDE; i++)
        for (int k = 0; k < SIDE; k++) {
            left[i][k] = i - k;
            right[i][k] = i % (k + 1);
        }
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            for (int k = 0; k < SIDE; k++) {
                double product = left[i][k] * right[k][j];
                sum += product;
            }
    return (int)sum;
}

static int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static int sort(void) {
    unsigned state = 1;
    for (int i = 0; i < ITEMS; i++) {
        int at = i;
        state = state * 1664525U + 1013904223U;
        for (; at && items[at - 1] > state; at--)
            items[at] = items[at - 1];
        items[at] = state;
    }
    return (int)(items[ITEMS / 2] >> 1);
}

int main(void) {
    printf("%d\n", WORK == SIEVE       ? count_primes()
                   : WORK == MATRICES  ? multiply()
                   : WORK == RECURSION ? fibonacci(26)
                                       : sort());
    return 0;
}
