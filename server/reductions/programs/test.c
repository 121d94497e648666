/* irmill-reduce-test FILE: llvm-reduce's "interestingness test". It only asks the daemon, and is linked
 * statically because it starts once for every candidate. */
#include "server/reductions/channel.h"
#include "support/io.h"

#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv) {
    Descriptors candidate = {{argc == 2 ? open(argv[1], O_RDONLY) : -1}, 1};
    char verdict = VERDICT_DIFFERENT;
    bool answered = io_send(REDUCE_CHANNEL, "", 1, &candidate) && read(REDUCE_CHANNEL, &verdict, 1) == 1;
    return answered && verdict == VERDICT_SAME ? 0 : 1;
}
