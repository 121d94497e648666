"""kernel_attributes does what editing the IR would."""
from harness import VERSIONS, DaemonTest, stock
from tuning_tools import AMD, NVIDIA


class KernelAttributes(DaemonTest):
    def amd(self, *attributes, **fields):
        return self.daemon.compile(AMD, emit="asm", cpu="gfx906", kernel_attributes=attributes, **fields)

    def test_the_bytes_are_those_of_llc_on_edited_ir(self):
        edited = AMD.replace("%p) {", '%p) "amdgpu-num-vgpr"="32" optsize {')
        for llvm in VERSIONS:
            with self.subTest(llvm):
                result = self.amd("amdgpu-num-vgpr=32", "optsize", llvm=llvm)
                expected = stock(f"llc-{llvm}", "-mcpu=gfx906", stdin=edited.encode()).decode()
                self.assertEqual(result["output"]["text"], expected)
                self.assertGreater(result["reports"]["kernels"][0]["resources"]["vgpr_spills"], 0)

    def test_one_kernel_can_be_named_and_the_last_value_wins(self):
        for llvm in VERSIONS:
            with self.subTest(llvm):
                attributes = ["nvvm.maxnreg=40", "small:nvvm.maxnreg=24", "small:nvvm.maxntid=64,2"]
                ptx = self.daemon.output(NVIDIA, emit="ptx", cpu="sm_70", llvm=llvm, kernel_attributes=attributes)
                big, small = ptx.decode().split(".entry ")[1:]
                self.assertRegex(big, r"\.maxnreg 40\b")
                self.assertNotIn(".maxntid", big)
                self.assertRegex(small, r"\.maxnreg 24\b")
                self.assertRegex(small, r"\.maxntid 64, 2\b")

    def test_other_functions_are_left_alone(self):
        text = self.daemon.output(AMD + "define void @helper() {\n ret void\n}\n", kernel_attributes="mine=1").decode()
        self.assertIn("@helper() {", text)
        self.assertIn('"mine"="1"', text)

    def test_what_llvm_would_pass_over_is_refused(self):
        cases = {"amdgpu-num-vgprs=32": "amdgpu-num-vgpr", "amdgpu-num-vgpr=many": "whole number", "=1": "NAME=VALUE",
                 "amdgpu-flat-work-group-size=64": "2 whole numbers", "smal:optsize": "'small'", "nounwind": "keywords",
                 "maxnreg=32": "nvvm.maxnreg", "nvvm.maxnreg=0": "above 0"}
        for attribute, words in cases.items():
            with self.subTest(attribute):
                error = self.amd(attribute)["error"]
                self.assertEqual((error["code"], error["field"]), ("invalid_value", "kernel_attributes"))
                self.assertIn(words, error["message"] + error.get("hint", ""))

    def test_an_attribute_without_effect_is_warned_of(self):
        self.assertIn("no effect on AMD's", self.amd("nvvm.maxnreg=32")["diagnostics"][0]["message"])
        result = self.daemon.compile("define void @f() {\n ret void\n}", kernel_attributes="optsize")
        self.assertIn("defines no kernel", result["diagnostics"][0]["message"])
