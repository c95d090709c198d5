# SPDX-License-Identifier: GPL-2.0
"""Building for arm64, and what such a guest cannot have. Nothing is booted."""

from harness.host import BUILD, ROOT
from support import TestCase, execute, guest

PRODUCTS = "tools/numahome", "tools/lib/libnumahome-tune.so", "module-stock/numahome.ko"


class Arm64(TestCase):
    def test_the_tool_and_the_module_build_without_a_warning(self):
        result = execute(ROOT / "qemu/cross-build", "arm64")
        self.assert_exit(result, 0)
        self.assertNotRegex(result.stderr, r":\d+: warning:|WARNING: modpost")
        for name in PRODUCTS:
            headers = execute("readelf", "--file-header", "--dynamic", BUILD / "arm64" / name)
            self.assertRegex(headers.stdout, "Machine: +AArch64")
            self.assertNotIn("Zydis", headers.stdout)

    def test_what_does_not_exist_is_refused_with_the_cause(self):
        for status, cause, options in [
            (125, "is for --arch x86_64", "--arch arm64 --kernel packaged"),
            (125, "is for --arch arm64", "--arch x86_64 --kernel patched-64k"),
            (125, "is for --arch arm64", "--arch x86_64 --kernel stock-16k"),
            (2, "is for x86_64", "--arch arm64 --tagged-tlb"),
        ]:
            self.assert_exit(guest(*options.split(), "--", "true"), status, cause)
