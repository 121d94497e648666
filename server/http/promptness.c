#include "server/http/promptness.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Under the kernel's smallest default, 0.7 ms, and enough for some twenty hits. */
enum { SLICE_NS = 500 * 1000 };

void promptness_ask(void) {
    static _Thread_local bool has_asked;
    if (has_asked)
        return;
    has_asked = true;
    struct sched_attr wish = {0};
    /* The operator's choice of policy and niceness stands. */
    if (syscall(SYS_sched_getattr, 0, &wish, sizeof wish, 0) != 0 || wish.sched_policy != SCHED_NORMAL)
        return;
    wish.sched_runtime = SLICE_NS;
    syscall(SYS_sched_setattr, 0, &wish, 0);
}
