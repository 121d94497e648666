"""The launcher's objects, side files and messages are clang's, and come from the server."""
import pty
import subprocess

from farm_tools import CLANG, CLANGS, SAMPLE, FarmTest
from harness import BUILD, INPUTS, ROOT, VERSIONS, stock

# The back end makes a thunk for the indirect call, and the front end a resolver for the clones.
WITHOUT_ATTRIBUTES = """
int (*next)(int);
int forward(int x) { return next(x) + 1; }
#ifdef __x86_64__
__attribute__((target_clones("avx2", "default"))) void add(int *p) { for (int i = 0; i < 64; i++) p[i]++; }
void call(int *p) { add(p); }
#endif
"""
OWN_FLAGS = ["-std=c17", "-D_GNU_SOURCE", f"-I{ROOT}", "-O2", "-g", "-fstack-protector-strong", "-D_FORTIFY_SOURCE=2"]
MATRIX = (
    "-Og -g", "-O2 -ffast-math", "-O2 -g -fsanitize=address", "-O2 -fsanitize=undefined", "-O1 -fsanitize=thread",
    "-O1 -fsanitize=memory -fsanitize-memory-track-origins", "-O2 --coverage", "-O2 -fprofile-generate",
    "-O2 -fprofile-instr-generate -fcoverage-mapping", "-O2 -g -gsplit-dwarf", "-O2 -g -gz", "-Wa,--noexecstack",
    "-O2 -g -grecord-gcc-switches -frecord-gcc-switches", "-O2 --target=aarch64-linux-gnu -mbranch-protection=standard",
    "-O2 -falign-functions=64", "-O2 -fopenmp", "-O2 -mllvm -inline-threshold=1", "-O2 -g --target=riscv64-linux-gnu",
    "-O2 -m32", "-Os --target=thumbv7m-none-eabi", "-O2 -fstack-usage", "-O2 -S",
    f"-O2 -fpass-plugin={BUILD}/examples/libShifts.so",
)
# Inlining numbers the name of the second array, and AddressSanitizer writes that name into the object.
ADDED = """
#ifdef __cplusplus
extern "C"
#endif
void fill(int *);
static inline int first(int n) { int array[8]; if (n) fill(array); return array[0] * 8; }
int twice(int n) { if (n > 3) n++; if (n > 9) n--; return first(n) + first(n + 1); }
void parallel(int *p, int n) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) p[i] *= 4;
}
"""
KERNEL = """extern "C" __attribute__((device)) float from_library(float);
static __attribute__((device, noinline)) float helper(float x) { return x * x; }
extern "C" __attribute__((global)) void kernel(float *p) { p[0] = from_library(p[1] * p[2] + helper(p[3])); }
"""
# Its helper's name clashes with the kernel's, so the linker numbers it.
LIBRARY = """static __attribute__((noinline)) float helper(float x) { return x / 3; }
extern "C" float from_library(float x) { return helper(x); }
"""


class Objects(FarmTest):
    def test_every_level_with_and_without_debug_info(self):
        for version in sorted({"19", "22"} & set(VERSIONS)):
            for flags in ("-O0", "-O0 -g", "-O1 -g", "-O2", "-O2 -g", "-O3", "-Os", "-Oz -g"):
                self.expect_remote(f"clang-{version}", *flags.split(), "-c", SAMPLE)
            self.expect_remote(f"clang++-{version}", "-O2", "-g", "-c", INPUTS / "program.cpp")

    def test_the_flags_of_a_ci_matrix_on_c_and_cpp(self):
        self.write(a_c=SAMPLE.read_text() + ADDED, b_cpp=(INPUTS / "program.cpp").read_text() + ADDED)
        for flags in MATRIX:
            for source in "a.c", "b.cpp":
                self.expect_remote(CLANG, *flags.split(), "-c", source)
        for flags in MATRIX[:-1:3] if "19" in VERSIONS else ():
            self.expect_remote("clang-19", *flags.split(), "-c", "b.cpp")

    def test_a_profile_travels_with_the_job(self):
        self.write(a_c=(INPUTS / "profiled.c").read_text())
        for flag in "-fprofile-generate", "-fprofile-instr-generate":
            self.shell(f"{CLANG} -O2 {flag} a.c -o trained; LLVM_PROFILE_FILE=raw ./trained || test -s raw\n"
                       "llvm-profdata-22 merge raw -o 'é.profdata'; rm raw")
            self.expect_remote(CLANG, "-O2", "-fprofile-use=é.profdata", "-c", "a.c")

    def test_the_device_side_of_cuda_and_hip(self):
        self.write(k_cu=KERNEL, library_cpp=LIBRARY)
        common = "-O2 --cuda-device-only -nogpuinc -nogpulib -Xclang -mlink-builtin-bitcode -Xclang library.bc"
        for target, flags in (("nvptx64-nvidia-cuda", "--offload-arch=sm_80 --cuda-feature=+ptx70 -S"),
                              ("amdgcn-amd-amdhsa", "-x hip --offload-arch=gfx90a --no-gpu-bundle-output -c"),
                              ("amdgcn-amd-amdhsa", "-x hip --offload-arch=gfx90a --offload-arch=gfx1100 -S")):
            self.shell(f"{CLANG} --target={target} -nogpulib -O2 -emit-llvm -c library.cpp")
            self.expect_remote(CLANG, *common.split(), *flags.split(), "k.cu")

    def test_debug_info_that_text_would_lose(self):
        self.write(a_cpp="enum class Wide : __int128 { one = 1 } wide;\n")
        for source in "a.cpp", INPUTS / "coroutine.cpp":
            self.expect_remote("clang++-22", "-std=c++20", "-g", "-c", source)

    def test_an_output_that_is_a_link_is_replaced(self):
        self.write(target="precious")
        (self.folder / "a.o").symlink_to("target")
        self.assertIn("on the server", self.shell(f"irmill-cc {CLANG} -c {SAMPLE} -o a.o"))
        self.assertEqual(((self.folder / "a.o").is_symlink(), (self.folder / "target").read_text()),
                         (False, "precious"))

    def test_the_drivers_own_warnings_are_printed_once(self):
        self.assertEqual(self.expect_remote(CLANG, "-c", "-lm", SAMPLE).count("'linker' input unused"), 1)

    def test_flags_that_the_back_end_reads(self):
        for flags in (
            "-fno-pic -mcmodel=kernel -fno-addrsig -fno-zero-initialized-in-bss -fno-vectorize",
            "-fPIC -ffunction-sections -fdata-sections -fno-unique-section-names -fno-unroll-loops",
            "-march=haswell -ffp-contract=fast -fno-slp-vectorize -gline-tables-only -mrelax-all",
            "-O1 -funroll-loops -fvectorize -gdwarf-4 -fno-builtin -fcf-protection -fno-plt -fvisibility=hidden",
            "--target=aarch64-linux-gnu -g",
        ):
            self.expect_remote(CLANG, "--target=x86_64-linux-gnu", "-O2", *flags.split(), "-c", SAMPLE)

    def test_a_function_keeps_its_own_features(self):
        self.write(a_c='__attribute__((target("avx2"))) void f(int *p) { for (int i = 0; i < 64; i++) p[i]++; }')
        self.expect_remote(CLANG, "--target=x86_64-linux-gnu", "-O2", "-mno-avx", "-c", "a.c")

    def test_code_without_attributes_gets_the_commands_features(self):
        self.write(a_c=WITHOUT_ATTRIBUTES)
        for clang in CLANGS:
            for flags in ("-mretpoline -mharden-sls=all", "-O2 -mretpoline -mharden-sls=all", "-O2 -mharden-sls=all",
                          "-O2 -mlvi-cfi", "-O2 -mbmi -mno-avx", "-O2 --target=aarch64-linux-gnu -mharden-sls=all"):
                self.expect_remote(clang, "--target=x86_64-linux-gnu", *flags.split(), "-c", "a.c")

    def test_thread_locals_follow_clang_and_not_the_targets_default(self):
        for clang in CLANGS:
            for flags in ("--target=aarch64-linux-android24 -fno-emulated-tls", "--target=aarch64-linux-android24",
                          "--target=x86_64-linux-android24 -fno-emulated-tls", "--target=aarch64-linux-android29",
                          "--target=x86_64-linux-musl -femulated-tls", "--target=x86_64-linux-gnux32",
                          "--target=x86_64-linux-gnu -mtls-dialect=gnu2", "--target=aarch64-linux-musl"):
                self.expect_remote(clang, "-O2", "-fPIC", *flags.split(), "-c", SAMPLE)

    def test_irmills_own_sources_and_a_second_build_hits(self):
        flags = OWN_FLAGS + stock("pkg-config", "--cflags", "glib-2.0").decode().split()
        for source in ("support/blob.c", "schema/request.c", "client/launcher/plan.c"):
            self.expect_remote(CLANG, *flags, "-c", ROOT / source)
        before = self.daemon.request("/v1/stats").json["cache"]["hits"]
        self.execute("irmill", "cc", CLANG, *flags, "-c", ROOT / source, "-o", "elsewhere.o")
        self.assertEqual(self.daemon.request("/v1/stats").json["cache"]["hits"], before + 1)

    def test_warnings_dependencies_and_awkward_names(self):
        name = 'a "b" $é\\.c'
        self.write(**{name: '#include "h.h"\nchar *f(void) { int unused; return TEXT; }\n'}, h_h="", rsp="-c -O2 -g")
        warnings = self.expect_remote(CLANG, "@rsp", "-Wall", "-MD", "-MP", '-DTEXT="`$x\\n"', name, "-o", "o o.o")
        self.assertEqual(warnings.count("warning: unused variable"), 1)

    def test_warnings_have_colours_on_a_terminal(self):
        self.write(a_c="#warning careful\n")
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
            shown = []
            for launcher in [], ["irmill", "cc"]:
                subprocess.run([*launcher, CLANG, "-c", "-lm", "a.c"], stderr=terminal, cwd=self.folder, check=True,
                               env={**self.environment, "TERM": "xterm", "NO_COLOR": "", "IRMILL_VERBOSE": ""})
                shown.append(screen.read(4096))
            self.assertIn(b"\x1b[", shown[0])
            self.assertEqual(shown[1], shown[0])
        self.assertIn("misses        1", self.shell("irmill cc --show-stats"))
