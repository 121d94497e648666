/* What a cut could break. Functions that are not to be inlined fall into many parts. */
#include <stdio.h>

#define APART __attribute__((noinline))
#define STARTS(name, priority) __attribute__((constructor priority)) static void name(void) { puts(#name); }
STARTS(zulu, ) STARTS(alpha, ) STARTS(mike, ) STARTS(early, (200)) STARTS(bravo, )
__attribute__((destructor)) static void finish(void) { puts("finish"); }

#define LISTED(name, value) __attribute__((used, section("numbers"))) static const int name = value;
LISTED(one, 1) LISTED(two, 2) LISTED(three, 3) LISTED(four, 4) LISTED(five, 5)
extern const int __start_numbers[], __stop_numbers[];

static int counter;
static _Thread_local int depth = 3;
int common_variable;
APART static int count(void) { static int calls; return ++calls + counter++ + depth++; }
APART int count_twice(void) { return count() + count(); }

static const char *greeting(void) { return "hello"; }
static int tiny(int x) { return x + 1; }
APART const char *first_greeting(void) { return greeting(); }
APART const char *second_greeting(void) { return greeting(); }
APART int (*first_pointer(void))(int) { return tiny; }
APART int (*second_pointer(void))(int) { return tiny(0) ? tiny : 0; }
static int *const literal = (int[]){7, 8, 9};
APART int *first_literal(void) { return literal; }
APART int *second_literal(void) { return literal; }

APART int original(int x) { return x * 2; }
int other_name(int) __attribute__((alias("original")));
static int local_name(int) __attribute__((alias("original")));
extern int common_alias __attribute__((alias("counter")));
__attribute__((weak)) int replaceable(void) { return 1; }
extern int absent(void) __attribute__((weak));

static int chosen(void) { return 42; }
static int (*resolve(void))(void) { return chosen; }
int dispatched(void) __attribute__((ifunc("resolve")));

static int jump(int where) {
    static void *const labels[] = {&&left, &&right};
    goto *labels[where];
left:
    return 10;
right:
    return 20;
}
APART int jump_left(int where) { return jump(where); }

/* Only the optimiser finds that nothing needs this symbol. */
void defined_nowhere(void);
static int tracing;
static int is_enabled(void) { return 0; }
APART static void trace(void) { defined_nowhere(); }
APART static void trace_twice(void) { trace(); trace(); }
APART void maybe_trace(void) { if (is_enabled()) trace_twice(); if (tracing) trace(); }

/* The C library's name, with another meaning. */
APART static int ffs(int x) { return x + 100; }

static int is_odd(unsigned n);
static int is_even(unsigned n) { return n ? is_odd(n - 1) : 1; }
static int is_odd(unsigned n) { return n ? is_even(n - 1) : 0; }

int main(int argc, char **argv) {
    for (const int *number = __start_numbers; number < __stop_numbers; number++)
        printf("%d ", *number);
    maybe_trace();
    printf("%d %d %d\n", count_twice(), count(), counter + common_variable);
    printf("%d %d %d\n", first_greeting() == second_greeting(), first_pointer() == second_pointer(),
           first_literal() == second_literal());
    printf("%d %d %d %d %d\n", other_name(2), local_name(3), other_name == original, replaceable(), absent != 0);
    printf("%d %d %d %d %d\n", dispatched(), jump(argc), jump_left(argc - 1), ffs(8), is_even(argc + 6));
    return 0;
}
