# SPDX-License-Identifier: GPL-2.0
"""The A64 decoder against GNU's assembler and disassembler. The random words are seeded."""

import random
import re
import struct
import subprocess

from ..support import ToolTest
from .a64_oracle import SP, Machine

ADDRESS_MASK = 2**56 - 1
ARCHITECTURE = "-march=armv8.7-a+sve+memtag"
VECTOR_BYTES = 64
UNIFORM_WORDS = 8000
MUTATIONS = 200
# One of each class, since uniform words would all but miss the small ones.
SPECIMENS = """
    ldr x1, [x2, #8]; strb w1, [x2], #-3; ldr q1, [x2, #16]!; ldrsw x1, [x2, w3, sxtw #2]
    ldur h1, [x2, #-1]; ldr x1, .; prfm pldl1keep, [x2]; ldp x1, x3, [x2], #16
    stp q1, q3, [x2, #-32]!; stgp x1, x3, [x2, #16]; ldaxr x1, [x2]; stxp w4, x1, x3, [x2]
    stlr x1, [x2]; casal x1, x3, [x2]; casp x4, x5, x6, x7, [x2]; ldadd x1, x3, [x2]
    ldapr x1, [x2]; ldapur x1, [x2, #8]; ld1 {v0.2d-v3.2d}, [x2], #64; st2 {v0.s, v1.s}[1], [x2], x3
    ld3r {v0.8h-v2.8h}, [x2], #6; dc zva, x2; ld1d z0.d, p0/z, [x2, x3, lsl #3]
    ld1sh z0.s, p0/z, [x2, #3, mul vl]; ld3w {z0.s-z2.s}, p0/z, [x2, #-6, mul vl]
    ld1rqd z0.d, p0/z, [x2, #32]; ld1rw z0.s, p0/z, [x2, #4]; ldr p1, [x2, #9, mul vl]
    str z1, [x2, #-9, mul vl]; st1w z0.d, p0, [x2, #1, mul vl]; st2d {z0.d, z1.d}, p0, [x2]
    st1h z0.h, p0, [x2, x3, lsl #1]; ld1d z0.d, p0/z, [x2, z1.d, lsl #3]; addvl x1, x2, #2
    rdvl x1, #1; cntd x1; decw x1, all, mul #3; sqincb x1; incp x1, p0.d; cntp x1, p0, p1.s
    lastb x1, p0, z0.d; whilelo p0.d, x1, x2; add x1, x2, #1, lsl #12; sub sp, x2, w3, uxth #2
    adds w1, w2, w3, asr #5; bic x1, x2, x3, lsr #7; and x1, x2, #0xff00; movk x1, #7, lsl #16
    sbfiz x1, x2, #3, #32; lsr w1, w2, #9; madd x1, x2, x3, x4; smsubl x1, w2, w3, x4
    csel x1, x2, x3, eq; ccmp x1, x2, #0, ne; adrp x1, .; irg x1, x2; addg x1, x2, #16, #1
    fmov x1, d2; fcvtzs x1, d2, #3; umov w1, v2.s[1]; mrs x1, tpidr_el0; nop
"""
# Calls, traps, tags, signed pointers, transfers whose addresses the CPU chooses, and SME.
MAY_END_THE_TRAIL = re.compile(
    r"(bl|bl?r|e?ret|drps|svc|hvc|smc|brk|hlt|dcps|tcancel|udf|ldra[ab]|ldg|stz?2?gm? "
    r"|(ld|st)64b|cpy|setg?[pme])|.*\b(za|zt0)|zero"
)
BRANCH = re.compile(r"(b|bc?\.\w+|[ct]bn?z) ")
# The decoder forgets a register for the sake of these, though they write only flags.
NEEDLESSLY_FORGETTING = re.compile("rmif|setf")


def binutils(program, *arguments, **options):
    command = f"aarch64-linux-gnu-{program}", *arguments
    return subprocess.check_output(command, text=True, **options)


class Decoder(ToolTest):
    def setUp(self):
        super().setUp()
        self.random = random.Random(1)
        # No low half is small, or an index could lead into the region of a64's probe.
        registers = [self.random.getrandbits(64) & ~(1 << 29) | 1 << 28 for _ in range(32)]
        self.machine = Machine(registers, VECTOR_BYTES)

    def assemble(self, text):
        path = self.directory / "code"
        binutils("as", ARCHITECTURE, "-o", path, input=text + "\n")
        binutils("objcopy", "-O", "binary", path)
        return [word for (word,) in struct.iter_unpack("<I", path.read_bytes())]

    def is_too_new(self, text):
        """A later objdump knows extensions that the decoder need only pass over safely."""
        try:
            binutils("as", ARCHITECTURE, "-o", "/dev/null", input=text, stderr=subprocess.DEVNULL)
        except subprocess.CalledProcessError:
            return True
        return False

    def disassemble(self, words):
        path = self.directory / "words"
        path.write_bytes(struct.pack(f"<{len(words)}I", *words))
        listing = binutils("objdump", "-Dz", "-bbinary", "-maarch64", "-Mno-aliases", path)
        found = re.findall(r"(?m)^ *\w+:\t\w+ \t(\S+)\t?(.*?)\s*(?://.*)?$", listing)
        self.assertEqual(len(found), len(words))
        return found

    def decode(self, lines):
        numbers = map(str, (VECTOR_BYTES, *self.machine.registers))
        output = subprocess.check_output(["a64", *numbers], input="\n".join(lines), text=True)
        return [line.split(";") for line in output.splitlines()]

    def access(self, effect, address):
        """Stack frames are left out."""
        if address is None or abs(address - self.machine.registers[SP]) < 2**17:
            return ""
        return f"{'w' if effect.stores else 'r'}{address & ADDRESS_MASK:x}"

    def past_access(self, effect):
        """The registers are now those after the instruction."""
        if effect.address is None or effect.sources & effect.loaded:
            return ""
        registers = self.machine.registers
        advanced = {n: new - registers[n] for n, new in effect.changes.items() if new is not None}
        if any(distance == registers[number] for number, distance in advanced.items()):
            return ""
        if SP in advanced:
            return ""
        return self.access(effect, effect.address - sum(advanced.values()))

    def changes(self, effect):
        return "".join(
            f" {number}=" + ("?" if value is None else f"{value & ADDRESS_MASK:x}")
            for number, value in sorted(effect.changes.items())
            if value is None or (value ^ self.machine.registers[number]) & ADDRESS_MASK
        )

    def some_words(self):
        bits = self.random.getrandbits
        specimens = self.assemble(SPECIMENS)
        mutants = [w ^ bits(32) & bits(32) & bits(32) for w in specimens for _ in range(MUTATIONS)]
        return specimens + mutants + [bits(32) for _ in range(UNIFORM_WORDS)]

    def test_addresses_and_registers_agree_with_objdump(self):
        words, wrong, addresses = self.some_words(), [], 0
        ahead = self.decode(f"|{word:x}" for word in words)
        behind = self.decode(f"{word:x} |" for word in words)
        for word, (name, operands), (access, changes), (past, _) in zip(
            words, self.disassemble(words), ahead, behind, strict=True
        ):
            text = f"{name} {operands}"
            if name == ".inst" or BRANCH.match(text):
                continue
            if MAY_END_THE_TRAIL.match(text) and changes.count("?") == 32:
                expected = "", "", changes
            else:
                effect = self.machine.effect(name, operands)
                written = changes if NEEDLESSLY_FORGETTING.match(name) else self.changes(effect)
                expected = self.access(effect, effect.address), self.past_access(effect), written
            addresses += bool(access)
            if (access, past, changes) == expected:
                continue
            keeps_track = changes == expected[2] or changes.count("?") == 32
            if access or past or not keeps_track or not self.is_too_new(text + "\n"):
                wrong.append(f"{word:08x} {text}: {access, past, changes[:60]}, not {expected}")
        self.assertFalse(wrong, f"{len(wrong)} in all:\n" + "\n".join(wrong[:20]))
        self.assertGreater(addresses, len(words) // 8)

    def assert_accesses(self, before, after, *expected):
        """Each expected access is a letter, a register and an offset."""
        words = [f"{word:x}" for word in self.assemble(f"{before}\n{after}")]
        at = len(before.split(";")) if before else 0
        ((found, _),) = self.decode([" ".join([*words[:at], "|", *words[at:]])])
        registers = self.machine.registers
        wanted = (f"{how}{registers[n] + offset & ADDRESS_MASK:x}" for how, n, offset in expected)
        self.assertEqual(found, " ".join(wanted))

    def test_a_loop_is_followed_around_once(self):
        body = "1: ldr q0, [x1], #16; str q0, [x2, #32]; add x2, x2, #16"
        for branch in "b.ne 1b", "cbnz x3, 1b", "tbz x3, #63, 1b", "b 1b":
            self.assert_accesses(body, f"subs x3, x3, #1; {branch}", ("r", 1, 0), ("w", 2, 32))

    def test_a_condition_ahead_is_taken_to_be_false(self):
        for branch in "b.eq 1f", "cbz w3, 1f", "tbnz w3, #0, 1f":
            self.assert_accesses("", f"{branch}; ldr x0, [x1]; ret; 1: ldr x0, [x2]", ("r", 1, 0))
        self.assert_accesses("", "b 1f; ldr x0, [x1]; ret; 1: ldr x0, [x2]", ("r", 2, 0))

    def test_what_follows_a_call_or_a_loaded_pointer_is_left_out(self):
        self.assert_accesses("", "bl 1f; 1: ldr x0, [x1]")
        self.assert_accesses("", "ldr x2, [x1]; add x3, x2, #8; ldr x0, [x3]", ("r", 1, 0))
