"""irmill's own passes, checked on the inputs of their tests."""
import collections
import re
import urllib.parse

from harness import INPUTS, ROOT
from running import NEWEST, InterpreterTest, to_ir

FOR_ANY_MODULE = ("check-allocas,check-cfg", "list-functions,list-kernels", "expand-constexpr", "instrument-entry",
                  "instrument-entry<count>", "structurize")


class OwnPasses(InterpreterTest):
    def modules(self):
        """Each with its name and the pipelines for it."""
        for path in sorted((ROOT / "tests/passes").glob("*/*.ll")):
            text = path.read_text()
            # A module's own hook is meant to do something.
            text = text.replace("@irmill_enter", "@own_hook")
            yield path.name, text, (*FOR_ANY_MODULE, *sorted(set(re.findall(r"clone-block<[^>]*>", text))))
        for path in sorted((INPUTS / "interpreted").iterdir()):
            yield path.name, to_ir(path, "-O1"), FOR_ANY_MODULE

    def test_none_changes_what_a_module_does(self):
        same, wrong = collections.Counter(), []
        for name, module, pipelines in self.modules():
            for passes in pipelines:
                query = urllib.parse.urlencode({"passes": passes, "llvm": NEWEST, "tries": 30, "max_steps": 30000})
                result = self.daemon.request(f"/v1/check?{query}", body=module.encode()).json
                report = result.get("reports", {}).get("check", {})
                if report.get("verdict") == "miscompile" or result.get("status") == "crash":
                    wrong.append((name, passes, report))
                if report.get("verdict") == "same":
                    same.update(re.sub("<.*>", "", passes).split(","))
        self.assertEqual(wrong, [])
        own = {name.replace("_", "-") for name in re.findall(r"&(\w+)_pass", (ROOT / "passes/registry.c").read_text())}
        self.assertEqual({name for name, count in same.items() if count >= 5}, own)
