/* irmill-reduce-test FILE: llvm-reduce's "interestingness test". It only asks the daemon, and is linked
 * statically because it starts once for every candidate. */
#include "server/jobs/programs/complaint.h"
#include "server/triage/reductions/channel.h"
#include "support/io.h"

#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv) {
    static Packet packet;
    int candidate = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    require(candidate >= 0, "open a candidate");
    while (packet.kind != PACKET_END) {
        ssize_t size = read(candidate, packet.bytes, sizeof packet.bytes);
        require(size >= 0, "read a candidate");
        packet.kind = size ? PACKET_PART : PACKET_END;
        require(io_write_all(CONFINED_CHANNEL, &packet, 1 + (size_t)size), "send a candidate");
    }
    char verdict = 0;
    require(read(CONFINED_CHANNEL, &verdict, 1) == 1, "get a verdict");
    return verdict == VERDICT_SAME ? 0 : 1;
}
