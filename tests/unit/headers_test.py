"""All of include/tally/ can be used without a C compiler, and refuses a second OS thread."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def code_of(pattern):
    text = "".join(path.read_text() for path in sorted(ROOT.glob(pattern)))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.S)


HEADERS = code_of("include/tally/*.h")
API = code_of("src/api/**/*.c")
CONSTANTS = code_of("src/api/constant.c")
PARAMETERS = dict(re.findall(r"^TALLY_API [^(;]*\b(tally_\w+)\(([^;]*);", HEADERS, re.M))
STRUCTS = "|".join(re.findall(r"\b(?:struct|union) (tally_\w+) \{", HEADERS))


def plain_form(name):
    return name.replace("tally_", "tally_plain_", 1)


class PlainFormsTest(unittest.TestCase):
    def test_tally_constant_has_every_macro(self):
        macros = set(re.findall(r"^#\s*define (\w+)", HEADERS, re.M))
        guards = set(re.findall(r"^#ifndef (\w+_H)$", HEADERS, re.M))
        self.assertEqual(
            macros - guards - {"TALLY_API", "TALLY_PRINTF"},
            set(re.findall(r'(?:NUMBER\(|STRUCT\(|\{")(TALLY_\w+)', CONSTANTS)),
        )

    def test_every_inline_function_is_exported_too(self):
        self.assertCountEqual(
            re.findall(r"\binline\b[^(]*\b(\w+)\(", HEADERS),
            re.findall(r"^TALLY_API [^(]*\b(\w+)\(", CONSTANTS, re.M),
        )

    def test_every_variadic_function_has_a_plain_form(self):
        names = [name for name, text in PARAMETERS.items() if re.search(r"\.\.\.|va_list", text)]
        self.assertIn("tally_fail", names)
        self.assertEqual([name for name in names if plain_form(name) not in PARAMETERS], [])

    def test_no_callback_has_to_return_a_struct(self):
        self.assertEqual(re.findall(rf"\b(?:{STRUCTS})\s*\(\*\w*\)", HEADERS), [])
        types = "|".join(re.findall(rf"\btypedef (?:{STRUCTS}) (\w+)\(", HEADERS))
        uses = re.compile(rf"\b(?:{types})\b")
        names = [name for name, text in PARAMETERS.items() if uses.search(text)]
        self.assertIn("tally_procedure", names)
        for name in names:
            self.assertNotRegex(PARAMETERS[plain_form(name)], uses)
        for fields in re.findall(r"\bstruct \w+ \{(.*?)\}", HEADERS, re.S):
            self.assertNotRegex(fields, uses)


class ClaimsTest(unittest.TestCase):
    def test_every_function_starts_by_claiming_its_vm(self):
        unclaimed = {
            name
            for name, text in PARAMETERS.items()
            if re.search(r"\btally_(vm|sandbox) \*\w", text)
            and not re.search(rf"^\w[^(\n]*\b{name}\([^{{;]*\{{\s*CLAIM", API, re.M)
        }
        # The first is safe on any thread, and the others claim in ways of their own.
        self.assertEqual(unclaimed, {"tally_interrupt", "tally_last_error", "tally_vm_close"})
