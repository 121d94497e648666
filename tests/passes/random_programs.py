"""Seeded programs with random control flow. They always end, and print a hash of every path and value.

The text has typed pointers, which every supported LLVM reads."""
import random
from dataclasses import dataclass, field

# A function's selectors turn 0 when the fuel runs out, and a block's first successor always lies further on.
PRELUDE = """
@hash = global i32 0
@fuel = global i32 0
@table = global [4 x [4 x i32]] zeroinitializer
@format = constant [4 x i8] c"%u\\0A\\00"
declare i32 @printf(i8*, ...)

define void @irmill_enter(i8* %name) {
  ret void
}

define i32 @note(i32 %value, i32 %choices) {
  %old = load i32, i32* @hash
  %mixed = xor i32 %old, %value
  %scaled = mul i32 %mixed, 16777619
  %new = add i32 %scaled, 12345
  store i32 %new, i32* @hash
  %fuel = load i32, i32* @fuel
  %less = sub i32 %fuel, 1
  store i32 %less, i32* @fuel
  %running = icmp sgt i32 %fuel, 0
  %high = lshr i32 %new, 13
  %choice = urem i32 %high, %choices
  %selector = select i1 %running, i32 %choice, i32 0
  ret i32 %selector
}

define void @try(i32 (i32)* %function) {
entry:
  br label %again
again:
  %argument = phi i32 [0, %entry], [%next, %again]
  store i32 40, i32* @fuel
  %result = call i32 %function(i32 %argument)
  call i32 @note(i32 %result, i32 1)
  %next = add i32 %argument, 1
  %more = icmp ult i32 %next, 30
  br i1 %more, label %again, label %done
done:
  %hash = load i32, i32* @hash
  call i32 (i8*, ...) @printf(i8* getelementptr ([4 x i8], [4 x i8]* @format, i32 0, i32 0), i32 %hash)
  ret void
}
"""
TABLE = "[4 x [4 x i32]]"


@dataclass
class Function:
    name: str
    successors: list[list[int]]  # of the blocks b0, b1, ..., one item for each edge
    text: str = ""
    dominators: dict[int, set[int]] = field(default_factory=dict)  # of the reachable blocks

    def predecessors(self, block: int) -> list[int]:
        return [source for source, targets in enumerate(self.successors) for target in targets if target == block]

    def reached_from(self, start: int, without: int | None = None) -> set[int]:
        reached, pending = set(), [start]
        while pending:
            block = pending.pop()
            if block != without and block not in reached:
                reached.add(block)
                pending += self.successors[block]
        return reached


def random_successors(rng: random.Random, block: int, count: int) -> list[int]:
    if block == count - 1 or (block and rng.random() < 0.12):
        return []
    successors = [min(block + rng.choice([1, 1, 1, 2, 3]), count - 1)]
    for _ in range(rng.choice([0, 1, 1, 1, 1, 2, 4])):
        anywhere = rng.randrange(1, count)
        successors.append(rng.choice([anywhere] * 5 + [block or anywhere, rng.choice(successors)]))
    return successors


def random_cell(rng: random.Random) -> str:
    row = f"getelementptr inbounds ({TABLE}, {TABLE}* @table, i64 0, i64 {rng.randrange(4)})"
    return f"getelementptr (i32, i32* bitcast ([4 x i32]* {row} to i32*), i64 {rng.randrange(4)})"


def visible_values(function: Function, block: int) -> list[str]:
    """What may be used at the end of a block."""
    return [f"%{kind}{source}" for source in sorted(function.dominators.get(block, {block})) for kind in "pv"]


def block_head(rng: random.Random, function: Function, block: int) -> list[str]:
    """Defines %pN, %qN and %cellN."""
    predecessors = function.predecessors(block)
    if not predecessors:
        return [f"%{name}{block} = add i32 %argument, {rng.randrange(99)}" for name in "pq"] + [
            f"%cell{block} = getelementptr i32, i32* {random_cell(rng)}, i64 0"
        ]
    lines = []
    for name in ("p", "q", "cell"):
        values = {
            source: random_cell(rng) if name == "cell" else rng.choice(visible_values(function, source) + ["7"])
            for source in sorted(set(predecessors))
        }
        entries = ", ".join(f"[{values[source]}, %b{source}]" for source in predecessors)
        lines.append(f"%{name}{block} = phi {'i32*' if name == 'cell' else 'i32'} {entries}")
    return lines


def block_end(rng: random.Random, function: Function, block: int) -> str:
    first, *others = [f"label %b{target}" for target in function.successors[block]] or [""]
    if not first:
        return f"ret i32 {rng.choice(visible_values(function, block))}"
    if not others:
        return f"br {first}"
    if len(others) == 1 and rng.random() < 0.9:
        return f"%c{block} = icmp eq i32 %s{block}, 0\n  br i1 %c{block}, {first}, {others[0]}"
    return f"switch i32 %s{block}, {first} [{' '.join(f'i32 {i + 1}, {to}' for i, to in enumerate(others))}]"


def block_text(rng: random.Random, function: Function, block: int, choices: int) -> str:
    lines = block_head(rng, function, block)
    if block == 0:
        lines += ["%slot = alloca i32", "store i32 %argument, i32* %slot"]
        lines += ["%link = alloca i32*", "store i32* %slot, i32** %link"]
    earlier = rng.choice([value for value in visible_values(function, block) if value != f"%v{block}"])
    place = rng.choice([f"%at{block}", f"%cell{block}", random_cell(rng)])
    lines += [
        f"%at{block} = load i32*, i32** %link",
        f"%old{block} = load i32, i32* {place}",
        f"%a{block} = {rng.choice(['add', 'sub', 'xor'])} i32 %old{block}, {earlier}",
        f"%m{block} = mul i32 %q{block}, {2 * rng.randrange(99) + 1}",
        f"%v{block} = add i32 %a{block}, %m{block}",
        f"store i32 %v{block}, i32* {place}",
        f"%s{block} = call i32 @note(i32 %v{block}, i32 {choices})",
        block_end(rng, function, block),
    ]
    return f"b{block}:\n" + "".join(f"  {line}\n" for line in lines)


def random_function(rng: random.Random, name: str) -> Function:
    count = rng.randint(2, 12)
    function = Function(name, [random_successors(rng, block, count) for block in range(count)])
    choices = [max(len(targets), 1) for targets in function.successors] + [1, 1]
    # Two last blocks, on edges that no selector takes: an endless loop and an `unreachable`.
    function.successors += [[count], []]
    for trap in (count, count + 1):
        if (targets := rng.choice(function.successors[:count])) and rng.random() < 0.3:
            targets.append(trap)
    blocks, reachable = range(count + 2), function.reached_from(0)
    avoiding = [function.reached_from(0, without=block) for block in blocks]
    function.dominators = {block: {d for d in blocks if block not in avoiding[d]} for block in reachable}
    texts = [block_text(rng, function, block, choices[block]) for block in blocks]
    texts[-1] = texts[-1][: texts[-1].rindex("ret ")] + "unreachable\n"
    layout = texts[:1] + rng.sample(texts[1:], len(texts) - 1)
    attributes = "noinline optnone " if rng.random() < 0.2 else ""
    function.text = f"define i32 @{name}(i32 %argument) {attributes}{{\n{''.join(layout)}}}\n"
    return function


def random_program(seed: int, size: int) -> tuple[str, list[Function]]:
    """The module, whose main prints a line for each of its `size` functions, and those functions."""
    rng = random.Random(seed)
    functions = [random_function(rng, f"f{index}") for index in range(size)]
    calls = "".join(f"  call void @try(i32 (i32)* @{function.name})\n" for function in functions)
    main = f"define i32 @main() {{\n{calls}  ret i32 0\n}}\n"
    return "\n".join([PRELUDE, *(function.text for function in functions), main]), functions
