/* Uses much of the C library, and prints the same wherever it runs. */
#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct point {
    double x;
    long tag;
    char name[12];
};

static int by_value(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static void say(const char *format, ...) {
    char line[24];
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    int length = vsnprintf(line, sizeof line, format, arguments);
    vprintf(format, again);
    va_end(again);
    va_end(arguments);
    printf(" -> %d [%s]\n", length, line);
}

static double add_up(int count, ...) {
    va_list arguments;
    va_start(arguments, count);
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += i % 2 ? va_arg(arguments, struct point).x : va_arg(arguments, int);
    va_end(arguments);
    return sum;
}

static void use_formats(void) {
    say("%5d|%-5d|%05d|%+d|%x|%#o", 42, 42, -42, 42, 255U, 8U);
    say("%lld %hhu %zu %c %%", (long long)INT64_MIN, (unsigned char)200, sizeof(int), 'x');
    say("%.3f %e %g %*.*s|%Lf", 2.0 / 3, 12345.678, 1e-5, 6, 2, "text", 1.5L);
    fputs("to the stream\n", stdout);
    fwrite("ab\n", 1, 3, stdout);
}

static void use_texts(void) {
    char text[32], *end = NULL, *copy = strdup("one,two;three");
    snprintf(text, sizeof text, "%s", copy);
    memmove(text + 1, text, strlen(text) + 1);
    for (char *at = text; *at; at++)
        *at = (char)toupper(*at);
    printf("%s %s %s %zu\n", text, strchr(copy, ','), strstr(copy, "thr"), strcspn(copy, ";"));
    printf("%d %d\n", strcmp(copy, text) > 0, memcmp(copy, "one", 3));
    long number = strtol(" -0x1f rest", &end, 0);
    printf("%ld%s %g %d\n", number, end, strtod("2.5e3", NULL), isdigit('7') != 0);
    free(copy);
}

static void use_memory(void) {
    enum { COUNT = 50 };
    int *numbers = calloc(COUNT, sizeof *numbers), wanted = 36;
    for (int i = 0; i < COUNT; i++)
        numbers[i] += i * 37 % COUNT;
    qsort(numbers, COUNT, sizeof *numbers, by_value);
    printf("%td\n", (int *)bsearch(&wanted, numbers, COUNT, sizeof *numbers, by_value) - numbers);
    free(numbers);
}

static void use_maths(double x) {
    double whole = 0, fraction = modf(x, &whole);
    int exponent = 0;
    double mantissa = frexp(x, &exponent);
    printf("%g %g %g %d %g %g %ld\n", whole, fraction, mantissa, exponent, sqrt(x), fmod(x, 2), lround(x));
    printf("%.6f %.6f %.6f\n", sin(x), pow(x, 1.5), log(x));
    unsigned __int128 wide = (unsigned __int128)UINT64_MAX * (uint64_t)x;
    printf("%llu\n", (unsigned long long)(wide / 1000003));
}

static void part(void) {
    puts("at exit");
}

int main(int argc, char **argv) {
    atexit(part);
    use_formats();
    use_texts();
    use_memory();
    use_maths(5.25 + argc);
    printf("%g %d\n", add_up(3, 1, (struct point){0.5, 7, "eleven long"}, 2), argv[argc] == NULL);
    exit(3);
}
