#include "server/worker/gpu/makers.h"

#include <glib.h>
#include <string.h>

DeviceKind device_kind(const char *triple) {
    if (g_str_has_prefix(triple, "nvptx"))
        return DEVICE_NVPTX;
    return g_str_has_prefix(triple, "amdgcn") ? DEVICE_AMDGPU : DEVICE_NONE;
}

unsigned device_nvidia_model(const char *cpu) {
    return g_str_has_prefix(cpu, "sm_") ? (unsigned)g_ascii_strtoull(cpu + strlen("sm_"), NULL, 10) : 0;
}
