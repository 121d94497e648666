"""A split compile's parts: what an edit costs, what the reply tells, and what is compiled whole."""
import http.client
import json
import re
import urllib.parse

from harness import VERSIONS, Daemon, read_input, stock, wait_until
from split_tools import FIELDS, SplitTest, front_end, missed, output_of, symbols

TRIPLE = 'target triple = "x86_64-pc-linux-gnu"\n'


def library(edit="", edited=7):
    """Each function has a line, a string, a type and a table of its own."""
    return "int printf(const char *, ...);\n" + "".join(
        f"__attribute__((noinline)) int f{n}(int x) {{ {edit if n == edited else ''} static int calls; "
        f'struct {{ int a[{n + 2}]; }} s = {{{{x, {n}}}}}; printf("f{n} %p %p", &s, (int[]){{{n}, 1}}); '
        f"return ++calls + {'x' if n == 0 else f'f{n - 1}(x)'}; }}\n" for n in range(60))


def kernels(edited=None):
    return ("__attribute__((device)) int launches; __attribute__((constant)) float scale = 2;\n"
            "static __attribute__((shared)) float tile[64];\n"
            "__attribute__((device, noinline)) float stage(float x, int i) { tile[i] = x; return tile[63 - i]; }\n"
            "static __attribute__((device, noinline)) float twice(float x) { return x * scale; }\n" + "".join(
                f'extern "C" __attribute__((global)) void k{n}(float *p, int i) {{ launches++; '
                f"p[0] = {'stage(p[1], i)' if n % 2 else 'twice(p[1])'} + {n + 100 * (n == edited)}; }}\n"
                for n in (5, 3, 11, 2, 8, 1)))


def hip(source, *flags):
    return front_end(source, "--cuda-device-only", "--offload-arch=gfx90a", "-nogpuinc", "-nogpulib", "-cuid=same",
                     *flags, language="hip")


class Edits(SplitTest):
    def compile_file(self, source, *flags):
        """From a file, so that the debug info has its checksum."""
        (self.folder / "a.c").write_text(source)
        return self.split(stock("clang-22", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", *flags,
                                "-o", "-", self.folder / "a.c"))

    def test_an_edit_compiles_only_the_part_that_holds_the_function(self):
        for flags in (), ("-g",), ("-fno-discard-value-names",):
            first = self.compile_file(library(), *flags)
            self.assertEqual(first["reports"]["split"]["parts"], len(first["parts"]))
            for edit in ("x *= 3;", 'printf("a new string");', 'struct { char c[9]; } t = {x}; printf("%p", &t);',
                         'static int more[3] = {1, 2, 3}; more[x]++; __asm__("nop");'):
                result = self.compile_file(library(edit), *flags)
                self.assertLessEqual(len(missed(result)), 1, (flags, edit, missed(result)))
                self.assertNotEqual(output_of(result), output_of(first))
                self.assertEqual(result["reports"]["split"]["hits"], len(result["parts"]) - len(missed(result)))

    def test_the_bytes_depend_on_the_request_alone(self):
        self.split(front_end(library(), "-g"))
        module = front_end(library("x++;", 20), "-g")
        warm = self.split(module)
        self.assertEqual(len(missed(warm)), 1)
        for workers in "1", "9":
            with Daemon("--workers", workers) as other:
                self.assertTrue(other.output(module, split="true", **FIELDS) == output_of(warm))

    def test_the_client_has_a_flag_and_links_first(self):
        (self.folder / "a.ll").write_bytes(front_end("int g(int); int f(int x) { return g(x); }"))
        (self.folder / "b.ll").write_bytes(front_end("int g(int x) { return x + 1; }"))
        done = self.daemon.client("compile", "--split", "--emit=obj", "--passes=default<O2>", "--with=b.ll", "--json",
                                  "a.ll", cwd=self.folder)
        self.assertEqual(symbols(output_of(json.loads(done.stdout))), ["T f", "T g"])
        self.assertIn("parts", json.loads(done.stdout))


class Gpus(SplitTest):
    def test_each_kernel_is_a_part_with_its_own_shared_memory(self):
        for emit in "hsaco", "obj":
            module = hip(kernels(), "-g")
            whole, result = self.daemon.compile(module, emit=emit, passes="default<O2>"), self.split(module, emit=emit)
            self.assertEqual(result["diagnostics"], [])
            self.assertEqual(symbols(output_of(result), "-g"), symbols(output_of(whole), "-g"))
            told = [[(kernel["name"], kernel["resources"]["lds_bytes"]) for kernel in each["reports"]["kernels"]]
                    for each in (whole, result)]
            self.assertEqual(told[1], told[0])
            self.assertEqual(told[1][2:4], [("k11", 256), ("k2", 0)])
            notes = stock("llvm-readelf-22", "--notes", "-", stdin=output_of(result)).decode()
            self.assertEqual((notes.count("NT_AMDGPU_METADATA"), len(re.findall(r"\.symbol: +k\d+\.kd", notes))),
                             (1, 6))
            self.assertEqual(missed(self.split(hip(kernels(3), "-g"), emit=emit)), ["kernel-k3"])

    def test_a_kernels_first_fence_changes_no_other_part(self):
        module = ('target triple = "amdgcn-amd-amdhsa"\ndefine amdgpu_kernel void @a() { ret void }\n'
                  "define amdgpu_kernel void @b() { %s ret void }")
        self.split(module % "", emit="hsaco", cpu="gfx90a")
        self.assertEqual(missed(self.split(module % 'fence syncscope("workgroup") release', emit="hsaco",
                                           cpu="gfx90a")),
                         ["kernel-b"])

    def test_a_target_id_reaches_every_part(self):
        result = self.split(hip(kernels()), emit="hsaco", cpu="gfx90a:xnack+")
        shown = stock("llvm-readelf-22", "-h", "--notes", "-", stdin=output_of(result)).decode()
        self.assertRegex(shown, r"(?s)Flags: [^\n]*gfx90a, xnack\+.*amdgcn-amd-amdhsa--gfx90a:xnack\+")


class Whole(SplitTest):
    def test_what_cannot_be_cut_is_compiled_whole_with_a_note(self):
        simple = TRIPLE + "define void @f() {\n  ret void\n}\n"
        cases = [
            ("emit is asm", simple, {"emit": "asm"}),
            ("passes other than", simple, {"passes": "internalize,default<O2>"}),
            ("the option -pgo-kind", simple, {"llvm_args": "-pgo-kind=pgo-instr-gen-pipeline"}),
            ("cannot be joined", simple, {"triple": "arm64-apple-macos"}),
            ("assembly of its own", simple + 'module asm "label: nop"\n', {}),
            ("the assembly in 'f'", front_end('void f(void) { __asm__(".macro m\\n.endm"); }'), {}),
            ("metadata names the global 'f'", simple + "!list = !{!0}\n!0 = !{ptr @f}\n", {}),
            ("alias of a variable", front_end('int a; extern int b __attribute__((alias("a")));\n'
                                              "int f(void) { a = 1; b = 2; return a; }"), {}),
            ("no other part can", simple + "@a = alias void(), ptr @f\n"
                                           "define ptr @v() { ret ptr dso_local_equivalent @a }", {}),
            ("'memcpy' is static", simple + "define internal void @memcpy() { ret void }\n@p = global ptr @memcpy", {}),
            ("has no name", simple + "@0 = global i32 0\n", {}),
            ("the address of", hip("__attribute__((device)) void f() {}\n"
                                   "__attribute__((global)) void k(void (**p)()) { *p = f; }"), {"emit": "hsaco"}),
            ("a section of its own", hip('__attribute__((global, section("mine"))) void k() {}'), {"emit": "hsaco"}),
        ] + [("cannot make symbols local", simple, {"llvm": "14"})] * ("14" in VERSIONS)
        for text in r'nop; \"cell\": nop', "1: cell: nop", "a$b: nop", "/* */ cell: nop", "a%=: b: nop", ".SET c, 1", \
                r".irp n, cell; \\n: nop; .endr":
            cases.append(("the assembly in 'f'", front_end(f'void f(void) {{ __asm__("{text}" :); }}'), {}))
        for words, module, fields in cases:
            result = self.daemon.compile(module, **{**FIELDS, "split": "true", **fields})
            self.assertRegex(result["diagnostics"][-1]["message"], f"^the module was compiled whole: .*{words}")
            self.assertEqual(result["output"], self.daemon.compile(module, **{**FIELDS, **fields})["output"])

    def test_labels_of_one_statement_are_no_obstacle(self):
        self.split(front_end('void f(void) { __asm__("1: nop; .La%=: movq %%fs:0, %%rax" ::: "rax"); }'))

    def test_errors_are_those_of_the_whole_module(self):
        for module in "define nonsense", front_end('void f(void) { __asm__("nonsense"); }'):
            split, whole = (self.daemon.compile(module, split=split, **FIELDS) for split in ("true", "false"))
            self.assertEqual((split["status"], split["diagnostics"]), ("error", whole["diagnostics"]))

    def test_what_split_refuses(self):
        for fields in {"trace": "true"}, {"action": "check"}, {"split_step": "cut"}, {"cc1": "-O2"}:
            self.assertEqual(self.daemon.upload("", split="true", emit="obj", **fields).status, 400)
        self.assertIn("a join needs", self.daemon.compile("", split_step="join",
                                                          emit="obj")["diagnostics"][0]["message"])


class Telling(SplitTest):
    def test_a_diagnostic_comes_once(self):
        source = ('__attribute__((warning("careful"))) void risky(void);\n'
                  "static void small(void) { risky(); }\n"
                  + "".join(f"void f{n}(void) {{ small(); }}\n" for n in range(30)))
        module = front_end(source)
        said = [each["message"] for each in self.split(module, remarks="^inline$")["diagnostics"]]
        self.assertEqual((sum("careful" in text for text in said) > 0, sum("inlined into" in text for text in said)),
                         (True, 30))
        again = self.split(module, remarks="^inline$", cache="refresh")["diagnostics"]
        self.assertEqual([each["message"] for each in again], said)
        self.assertEqual(len({json.dumps(each) for each in again}), len(again))

    def test_a_crash_is_recorded_with_its_part(self):
        module = front_end(library() + 'extern unsigned crc(unsigned, unsigned)'
                           '__asm__("llvm.x86.sse42.crc32.32.32");\n'
                           "unsigned mix(unsigned a) { return crc(a, 7); }\n")
        result = self.daemon.compile(module, split="true", **FIELDS)
        self.assertEqual((result["status"], result["crash"]["function"]), ("crash", "mix"))
        self.assertEqual([part["status"] for part in result["parts"]].count("crash"), 1)
        text = stock("llvm-dis-22", stdin=self.daemon.request(result["crash"]["url"] + "/input").body).decode()
        self.assertRegex(text, r"define .*@mix")
        self.assertLess(text.count("define "), 15)
        done = self.daemon.client("reduce", "--crash", result["crash"]["id"])
        self.assertEqual((done.returncode, done.stdout.count(b"define ")), (0, 1), done.stderr)

    def test_a_client_that_leaves_cancels_the_parts(self):
        slow = read_input("x86-selection-slow.ll")
        with Daemon() as daemon:
            connection = http.client.HTTPConnection(daemon.address)
            connection.request("POST", "/v1/compile?" + urllib.parse.urlencode({"emit": "obj", "split": "true"}), slow)
            wait_until(lambda: daemon.metric("irmill_jobs_total") >= 1 and daemon.metric("irmill_jobs_running"),
                       "a part runs")
            connection.close()
            wait_until(lambda: not daemon.metric("irmill_jobs_running"), "no job runs", 10)
            self.assertGreater(daemon.metric("irmill_jobs_cancelled_total"), 0)
