/* Whose GPU a triple or a CPU names. */
#pragma once

typedef enum { DEVICE_NONE, DEVICE_NVPTX, DEVICE_AMDGPU } DeviceKind;

DeviceKind device_kind(const char *triple);

/* 90 for sm_90a, and 0 for what is no GPU of NVIDIA. */
unsigned device_nvidia_model(const char *cpu);
