# SPDX-License-Identifier: GPL-2.0
"""Telling apart the reasons why a job cannot be managed."""

import errno

from .machine import MODULE, RELEASE, MockTest

SECURE_BOOT = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
LOCKDOWN = "sys/kernel/security/lockdown"


class Causes(MockTest):
    def test_a_healthy_machine_has_no_finding(self):
        for check in self.checks().values():
            self.assertRegex(check, "^ok")
        self.assertIn("nodes 0-1,3-9,27-33, of which 1,4-9,28-32 without", self.output("doctor"))

    def test_no_module(self):
        self.unload_module()
        self.environment["MOCK_ERROR"] = str(errno.EINVAL)
        self.assert_unmanaged("not loaded; run 'modprobe numahome'")
        self.assertRegex(self.checks()["module"], "^problem: .*not installed")
        result = self.tool("metrics")
        self.assertEqual((result.returncode, result.stdout[-14:]), (0, "numahome_up 0\n"))

    def test_patches_are_found_without_the_module(self):
        self.unload_module()
        self.put("proc/kallsyms", "0 T _text\n0 t numahome_helper\t[other]\n")
        self.assertRegex(self.checks()["patches"], "^problem: absent")
        self.put("proc/kallsyms", "0 T _text\n0 T numahome_prctl\n")
        self.assertRegex(self.checks()["patches"], "^ok")

    def test_a_container_that_hides_the_module(self):
        self.unload_module()
        self.put("proc/modules", "ext4 1 0 - Live 0x0\nnumahome 1 0 - Live 0x0\n")
        self.assert_says(1, "container hides", "status")
        self.assertRegex(self.checks()["module"], "^problem: .*hidden")

    def test_a_container_without_the_device(self):
        (self.root / "dev/numahome").unlink()
        self.assert_says(1, "/dev/numahome is missing", "status", self.pid)
        self.assertRegex(self.tool("run", "--report", "true").stderr, "No figures .* is missing")

    def test_a_platform_without_replicas(self):
        for name, text in ("features", "lookup next-touch"), ("obstacle", "PAN is emulated"):
            (self.root / MODULE / name).unlink()
            self.put(f"{MODULE}/{name}", f"{text}\n")
        self.environment["MOCK_ERROR"] = str(errno.EOPNOTSUPP)
        self.assert_unmanaged("this platform")
        self.assertRegex(self.checks()["patches"], "^problem: present, but .*: PAN is emulated")

    def test_huge_pages_off_and_a_node_without_memory(self):
        self.put("sys/kernel/mm/transparent_hugepage/enabled", "always madvise [never]\n")
        self.put("sys/devices/system/node/has_memory", "0,3,27\n")
        checks = self.checks()
        self.assertRegex(checks["thp"], "^warning")
        self.assertRegex(checks["topology"], "^warning: .* 33 with CPUs but no memory")


class Signing(MockTest):
    def install(self, name, contents):
        self.unload_module()
        self.put(f"lib/modules/{RELEASE}/modules.dep", f"a.ko: updates/numahome.ko\n{name}:\n")
        self.put(f"lib/modules/{RELEASE}/{name}", contents)

    def lock_down(self):
        self.put(LOCKDOWN, "none [integrity] confidentiality\n")
        self.put(SECURE_BOOT, "\6\0\0\0\1")

    def test_secure_boot_rejects_an_unsigned_module(self):
        self.install("updates/numahome.ko", "ELF" * 20)
        self.lock_down()
        checks = self.checks()
        self.assertRegex(checks["signing"], "^problem: Secure Boot.*unsigned: .*mokutil --import")
        self.assertRegex(checks["module"], "installed, but not loaded")

    def test_a_signed_module_may_lack_its_key(self):
        self.install("updates/numahome.ko", "ELF~Module signature appended~\n")
        self.lock_down()
        self.assertRegex(self.checks()["signing"], "^warning: .*has one: .*enrol")

    def test_a_compressed_module_is_not_called_unsigned(self):
        self.install("updates/dkms/numahome.ko.xz", "xz" * 20)
        self.lock_down()
        self.assertRegex(self.checks()["signing"], "^warning: Secure Boot.* rejects unsigned")

    def test_other_enforcers_are_named(self):
        self.install("updates/numahome.ko", "ELF")
        self.put(SECURE_BOOT, "\6\0\0\0\0")
        self.put(LOCKDOWN, "[none] integrity confidentiality\n")
        self.assertRegex(self.checks()["signing"], "^ok")
        self.put("sys/module/module/parameters/sig_enforce", "Y\n")
        self.assertRegex(self.checks()["signing"], "^problem: module.sig_enforce")
        self.put(LOCKDOWN, "none integrity [confidentiality]\n")
        self.assertRegex(self.checks()["signing"], "^problem: kernel lockdown")

    def test_a_loaded_module_was_accepted(self):
        self.lock_down()
        self.assertRegex(self.checks()["signing"], "^ok: Secure Boot")
