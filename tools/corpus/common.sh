# shellcheck shell=bash
# What the two corpora share. Each is unoptimised IR of real programs that Debian ships as source, written as
# OUT_DIR/CLASS/NAME.ll and listed in OUT_DIR/index.tsv (class, file, cpu, emit).
set -euo pipefail
here=$(dirname "$(realpath "$0")")
out=$(realpath -m "${1:?usage: $0 OUT_DIR}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"/{small,gpu,cpu,large}
cd "$work"

front_end=(-O2 -Xclang -disable-llvm-passes -emit-llvm -S -w -fdebug-compilation-dir=. -Iusr/include)

# unpack PACKAGE...: their files appear in the scratch folder. Nothing is installed.
unpack() {
    if ! apt-get download -qq "$@" 2>apt.log; then
        cat apt.log >&2
        echo "The corpus is made from Debian's $*. If apt cannot find them, run apt-get update." >&2
        exit 1
    fi
    for deb in ./*.deb; do dpkg -x "$deb" .; done
}

# list CLASS/NAME CPU EMIT
list() {
    printf '%s\t%s.ll\t%s\t%s\n' "${1%%/*}" "$1" "$2" "$3" >>index.tsv
}

# host CLASS/NAME CLANG_ARGS...
host() {
    clang-22 --target=x86_64-pc-linux-gnu "${front_end[@]}" "${@:2}" -o "$out/$1.ll"
    list "$1" x86-64 obj
}

# stb CLASS/NAME LIBRARY CLANG_ARGS...
stb() {
    host "$1" "${@:3}" -x c "-DSTB_${2^^}_IMPLEMENTATION" "usr/include/stb/stb_$2.h"
}

# zlib CLASS/NAME EXAMPLE CLANG_ARGS...
zlib() {
    host "$1" "${@:3}" "usr/share/doc/zlib1g-dev/examples/$2.c"
}

# opencl NAME SUFFIX TRIPLE CLANG_ARGS...: one of darktable's programs, with libclc linked in.
opencl() {
    clang-22 --target="$3" "${@:4}" -x cl -cl-std=CL1.2 -nogpulib -include "$here/images-as-buffers.h" "${front_end[@]}" \
        "usr/share/darktable/kernels/$1.cl" -Xclang -mlink-builtin-bitcode -Xclang "usr/lib/clc/$3.bc" \
        -o "$out/gpu/$1.$2.ll"
}

# Without a PTX version, clang takes that of the installed CUDA, or else one that is too old for this GPU.
nvptx_flags=(-march=sm_90 --cuda-feature=+ptx88)

nvptx() {
    opencl "$1" nvptx nvptx64--nvidiacl "${nvptx_flags[@]}"
    list "gpu/$1.nvptx" sm_90 asm
}

amdgpu() {
    opencl "$1" amdgpu amdgcn-amd-amdhsa -mcpu=gfx90a
    list "gpu/$1.amdgpu" gfx90a obj
}

# snippet FROM FUNCTION CPU EMIT: one function and what it calls, the size that people paste into a playground.
snippet() {
    llvm-extract-22 -S --recursive --keep-const-init --func="$2" <"$out/$1.ll" -o "$out/small/$2.$3.ll"
    list "small/$2.$3" "$3" "$4"
}

# kernel_snippet PROGRAM KERNEL
kernel_snippet() {
    snippet "gpu/$1.nvptx" "$2" sm_90 asm
    snippet "gpu/$1.amdgpu" "$2" gfx90a obj
}

# The index comes last, so that it stands only for a whole corpus.
finish() {
    sort -s -k1,1 index.tsv >"$out/index.tsv"
}
