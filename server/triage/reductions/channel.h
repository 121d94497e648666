/* How the daemon and a confined llvm-reduce talk, over one socket of packets.
 *
 * 1. The daemon sends the module: any number of PACKET_PART, and a PACKET_END.
 * 2. Each run of the test sends a candidate in the same way, and gets one byte, the verdict.
 *
 * No descriptor is passed: Linux compares all that a user has in flight with the sender's low limit. */
#pragma once

#include "server/jobs/confined_channel.h"

#define SANDBOX_PROGRAM "irmill-reduce-sandbox"
#define TEST_PROGRAM "irmill-reduce-test"

enum { LARGEST_PART = 32 * 1024 };
enum { PACKET_PART = 'p', PACKET_END = 'e' };
enum { VERDICT_SAME = 'y', VERDICT_DIFFERENT = 'n' };

/* Only the bytes in use are sent. */
typedef struct {
    char kind;
    char bytes[LARGEST_PART];
} Packet;
