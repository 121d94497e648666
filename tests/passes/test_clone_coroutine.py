"""Each block of a coroutine is either declined by clone-block, or still compiles once it has been cloned."""
import re

from harness import INPUTS, VERSIONS, DaemonTest, clang_for, stock

SINGLE = {
    r"@llvm\.coro\.suspend\(token \S+ i1 true\)": "final suspend",
    r"@llvm\.coro\.end\(.*, i1 false": "coroutine's end",
}


class Coroutine(DaemonTest):
    def test_every_block(self):
        for llvm in VERSIONS:
            module = stock(clang_for(llvm), "-std=c++20", "-O1", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm",
                           "-fno-discard-value-names", "-o-", INPUTS / "coroutine.cpp").decode()
            body = re.search(r"^define [^\n]*@f\(.*?^}", module, re.S | re.M)[0]
            declined, cloned = set(), ""
            for block, pred, text in re.findall(r"^([\w.]+):(?: +; preds = %([\w.]+).*)?\n((?: .*\n)+)", body, re.M):
                reasons = [reason for pattern, reason in SINGLE.items() if re.search(pattern, text)]
                for edge in {"", pred and f";pred={pred}"}:
                    passes = f"clone-block<function=f;block={block}{edge}>,verify,default<O1>"
                    result = self.daemon.compile(module, passes=passes, emit="none", llvm=llvm)
                    if result["status"] == "ok" and not reasons:
                        cloned += text
                        continue
                    self.assertEqual(result["status"], "error", (llvm, passes, result.get("crash")))
                    self.assertRegex(result["diagnostics"][0]["message"], "cannot clone block.*" + "".join(reasons))
                    declined.update(reasons)
            self.assertEqual(declined, set(SINGLE.values()))
            self.assertRegex(cloned, r"@llvm\.coro\.suspend\(token \S+ i1 false\)")
