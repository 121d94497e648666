/* Runs the script in argv[1] on Duktape, and prints its value. */
#include <stdio.h>

/* duktape.h's own forms of these are macros. */
void *duk_create_heap(void *allocate, void *resize, void *release, void *user, void *on_fatal_error);
int duk_eval_raw(void *context, const char *source, size_t size, unsigned flags);
const char *duk_safe_to_lstring(void *context, int index, size_t *size);

enum { EVAL = 1 << 3, SAFE = 1 << 7, NO_SOURCE = 1 << 9, ENDS_IN_NUL = 1 << 10, NO_FILE_NAME = 1 << 11 };

int main(int argc, char **argv) {
    void *context = duk_create_heap(NULL, NULL, NULL, NULL, NULL);
    int failed =
        duk_eval_raw(context, argv[argc - 1], 0, EVAL | SAFE | NO_SOURCE | ENDS_IN_NUL | NO_FILE_NAME);
    puts(duk_safe_to_lstring(context, -1, NULL));
    return failed;
}
