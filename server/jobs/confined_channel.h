/* What the daemon and the programs that confine other people's must agree on. */
#pragma once

#define TOOL_SANDBOX_PROGRAM "irmill-tool-sandbox"

/* A socket of packets. One that starts with PACKET_COMPLAINT holds a text, which says what went wrong. */
enum { CONFINED_CHANNEL = 3, PACKET_COMPLAINT = 'c', LONGEST_COMPLAINT = 512 };

/* The memory files of a tool, which follow the channel. */
enum { TOOL_MESSAGES = CONFINED_CHANNEL + 1, TOOL_OUTPUT, TOOL_FIRST_INPUT, MOST_TOOL_INPUTS = 32 };

/* The path by which a tool opens one of them. */
#define TOOL_FILE_FORMAT "/proc/self/fd/%d"
