/* A program whose best code depends on its profile: one branch is hot, and the other never taken. */
#include <stdio.h>

static unsigned common(unsigned x) {
    return x * 31 + 7;
}

static unsigned rare(unsigned x) {
    printf("rare %u\n", x);
    return x / 3;
}

int main(int argc, char **argv) {
    unsigned sum = 0;
    for (int i = 0; i < 100000; i++)
        if (argv[i % argc][0])
            sum = common(sum);
        else
            sum = rare(sum);
    printf("%u\n", sum);
    return 0;
}
