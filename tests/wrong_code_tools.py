"""Modules that the passes of tests/inputs/plugins/wrong-code.cpp miscompile."""
from harness import BUILD, VERSIONS

PLUGIN = BUILD / f"tests/plugins/wrong-code-{VERSIONS[0]}.so"
WIDEN = "define i32 @widen(i8 %x) {\n  %wide = sext i8 %x to i32\n  ret i32 %wide\n}\n"
PROGRAM = WIDEN.replace("define", "define internal").replace(") {", ") noinline {") + r"""
@byte = global i8 -3
@format = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
define i32 @main() {
  %x = load i8, ptr @byte
  %wide = call i32 @widen(i8 %x)
  %less = sub i32 %wide, 100
  call i32 (ptr, ...) @printf(ptr @format, i32 %less)
  ret i32 0
}
"""


def with_plugin(passes: str = "drop-signs") -> list[str]:
    return ["--plugin", str(PLUGIN), "--passes", passes]
