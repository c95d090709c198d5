# SPDX-License-Identifier: GPL-2.0
"""What an A64 instruction does, from the text of objdump -M no-aliases and never from its bits."""

import operator
import re
from dataclasses import dataclass, field

SP = 31
GENERAL = re.compile(r"[xw](\d+|zr)|w?sp")
OPERAND = re.compile(r"(?:\[.*?\]|\{.*?\}|[^,])+")
ELEMENT_BYTES = {"b": 1, "h": 2, "w": 4, "s": 4, "d": 8, "q": 16}
ATOMIC = re.compile(r"swp|ld(add|clr|eor|set|[su]m(ax|in))")
# Their first operand is a general register that they only read.
READERS = re.compile(r"ccm[np]|cterm|setf|rmif|wf[ei]t|tcancel")
LOGICAL = {"and": operator.and_, "orr": operator.or_, "eor": operator.xor}
INVERTED = {"bic": "and", "orn": "orr", "eon": "eor"}


def number_of(name):
    return SP if name.endswith("sp") else None if name.endswith("zr") else int(name[1:])


def signed(value, bits):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


@dataclass
class Effect:
    address: int | None = None
    stores: bool = False
    sources: set = field(default_factory=set)  # of the address
    loaded: set = field(default_factory=set)
    changes: dict = field(default_factory=dict)  # None stands for a value that cannot be known


@dataclass
class Machine:
    registers: list
    vector_bytes: int

    def value(self, operand, modifier="lsl"):
        if operand.startswith("#"):
            value, bits = int(operand[1:], 0), 64
        else:
            number, bits = number_of(operand), 32 if operand[0] == "w" else 64
            value = 0 if number is None else self.registers[number] % (1 << bits)
        kind, _, amount = modifier.partition(" #")
        amount = int(amount or 0)
        if kind in ("lsr", "asr"):
            return (signed(value, bits) if kind == "asr" else value) >> amount
        if kind != "lsl":
            bits = 8 * ELEMENT_BYTES.get(kind[-1], 8)
            value = signed(value, bits) if kind[0] == "s" else value % (1 << bits)
        return value << amount

    def bitfield(self, name, bits, source, immr, imms):
        part = source % (2 << imms)
        part = signed(part, imms + 1) if name == "sbfm" else part
        return part >> immr if imms >= immr else part << bits - immr

    def count(self, name, target, pattern="all", multiplier="mul #1"):
        if pattern != "all":
            return None
        count = self.vector_bytes // ELEMENT_BYTES[name[-1]] * int(multiplier.split("#")[1])
        old = self.value(target)
        return {"cnt": count, "inc": old + count, "dec": old - count}[name[:3]]

    def result(self, name, target, *rest):
        plain = name.removesuffix("s")
        if rest and rest[-1].startswith("ror"):
            return None
        if plain in ("add", "sub"):
            return getattr(operator, plain)(self.value(rest[0]), self.value(*rest[1:]))
        if plain in LOGICAL:
            return LOGICAL[plain](self.value(rest[0]), self.value(*rest[1:]))
        if plain in INVERTED:
            return LOGICAL[INVERTED[plain]](self.value(rest[0]), ~self.value(*rest[1:]))
        if name in ("movz", "movn"):
            return self.value(*rest) if name == "movz" else ~self.value(*rest)
        if name == "movk":
            return self.value(target) & ~self.value("#0xffff", *rest[1:]) | self.value(*rest)
        if name in ("sbfm", "ubfm"):
            return self.bitfield(name, 32 if target[0] == "w" else 64, *map(self.value, rest))
        if match := re.fullmatch("([su]?)m(add|sub)l?", name):
            first, second = (self.value(r, "sxtw" if match[1] == "s" else "lsl") for r in rest[:2])
            return getattr(operator, match[2])(self.value(rest[2]), first * second)
        if name in ("addvl", "addpl", "rdvl"):
            unit = self.vector_bytes // (8 if name == "addpl" else 1)
            return sum(map(self.value, rest[:-1])) + unit * self.value(rest[-1])
        if re.fullmatch("(cnt|inc|dec)[bhwd]", name):
            return self.count(name, target, *rest)
        return None

    def vector_step(self, name, data):
        if name in ("ldr", "str"):
            return self.vector_bytes // (8 if data[0] == "p" else 1)
        elements = self.vector_bytes // ELEMENT_BYTES[re.search(r"\.(\w)", data)[1]]
        return elements * ELEMENT_BYTES[name[-1]]

    def transfer(self, name, data, memory, after):
        parts = memory.strip("[]!").split(", ")
        effect = Effect(stores=bool(name.startswith(("st", "cas")) or ATOMIC.match(name)))
        if name.startswith("prf") or any(part[0] == "z" for part in parts):
            return effect
        base, *offset = parts
        if offset[1:] == ["mul vl"]:
            distance = self.value(offset[0]) * self.vector_step(name, data[0])
        else:
            distance = self.value(*offset) if offset else 0
        effect.address = self.value(base) + distance
        effect.sources = {number_of(p) for p in parts + after if GENERAL.fullmatch(p)} - {None}
        if after or memory.endswith("!"):
            effect.changes[number_of(base)] = effect.address + sum(map(self.value, after))
        if ATOMIC.match(name):
            data = data[1:]
        elif name.startswith("cas"):
            data = data[: len(data) // 2]
        elif effect.stores:
            data = data[:1] if re.match("stl?x", name) else []
        effect.loaded = {number_of(part) for part in data if GENERAL.fullmatch(part)} - {None}
        effect.changes |= dict.fromkeys(effect.loaded)
        return effect

    def effect(self, name, text):
        operands = [operand.strip() for operand in OPERAND.findall(text)]
        for at, operand in enumerate(operands):
            if operand.startswith("[") and name != "adr":
                return self.transfer(name, operands[:at], operand, operands[at + 1 :])
        if name == "sys" and text.startswith("#3, C7, C4, #1, "):
            return self.transfer("stz", [], f"[{operands[-1]}]", [])
        if not operands or not GENERAL.fullmatch(operands[0]) or READERS.match(name):
            return Effect()
        target, value = number_of(operands[0]), self.result(name, *operands)
        if value is not None and operands[0][0] == "w":
            value %= 1 << 32
        return Effect(changes={} if target is None else {target: value})
