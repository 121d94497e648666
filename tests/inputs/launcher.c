/* Code on which clang's back end differs from opt and llc with their defaults. It needs no headers. */
int printf(const char *format, ...);
double sqrt(double);

extern int elsewhere;
int zeroed[64];
_Thread_local int per_thread;

__attribute__((constructor)) static void start(void) {
    per_thread = elsewhere;
}

/* The optimiser makes new strings, whose numbered names reach the symbol table. */
void greet(int count) {
    printf("%d\n", count);
    printf("one\n");
    printf("two\n");
    printf("three\n");
}

void vectorised_loop(int *restrict to, const int *restrict from, int count) {
    for (int i = 0; i < count; i++)
        to[i] += from[i] * 3;
}

void vectorised_block(double *restrict to, const double *restrict from) {
    to[0] = from[0] * from[2] + 1;
    to[1] = from[1] * from[3] + 2;
}

void unrolled(void) {
    for (int i = 0; i < 4; i++)
        greet(zeroed[i]);
}

double length(double x, double y) {
    double parts[2] = {x * x, y * y};
    printf("%p\n", (void *)parts);
    return sqrt(parts[0] + parts[1]);
}

void (*address_taken)(int) = greet;

__attribute__((used)) static const char kept[] = "kept";

/* Replacing this declaration uses up a number that no name keeps. */
union either {
    char small;
    int large;
};
extern union either late;
void *early(void) {
    return &late;
}
union either late = {1};

/* The optimiser makes this table relative only if it knows that the code is position-independent. */
const char *name_of(int i) {
    static const char *const names[] = {"zero", "one", "two", "three"};
    return names[i];
}
