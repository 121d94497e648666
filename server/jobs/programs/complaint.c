#include "server/jobs/programs/complaint.h"

#include "server/jobs/confined_channel.h"
#include "support/io.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool complain(const char *text) {
    char packet[LONGEST_COMPLAINT];
    snprintf(packet, sizeof packet, "%c%s", PACKET_COMPLAINT, text);
    return io_write_all(CONFINED_CHANNEL, packet, strlen(packet));
}

void require(bool held, const char *step) {
    if (held)
        return;
    char text[LONGEST_COMPLAINT - 1];
    snprintf(text, sizeof text, "cannot %s: %s", step, strerror(errno));
    /* llvm-reduce would take any status of its test for a verdict, but it stops at a signal. */
    if (!complain(text))
        __builtin_trap();
    _exit(1);
}
