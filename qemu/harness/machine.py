# SPDX-License-Identifier: GPL-2.0
"""Turns a request into a QEMU command line and a job for qemu/guest/main.

Host and guest share one directory, the exchange. The guest's writes to it are synchronous, so
output arrives in full even if the kernel then dies.
"""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from . import arch, products, topology
from .host import BUILD, ROOT, capture
from .kernel import MODULAR, Kernel
from .source import Source

SCRATCH_DISK_BYTES = 1 << 30
# build/ appears here too, for test users who may not enter the checkout's parent directories.
GUEST_BUILD = Path("/run/numahome/build")
GUEST_EXCHANGE = Path("/run/numahome/exchange")
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
OVERLAYS = ("/etc", "/home", "/root", "/tmp", "/var")
KERNEL_ARGUMENTS = (
    "root=/dev/root",
    "rootflags=version=9p2000.L,trans=virtio,access=any,msize=512000,cache=loose",
    "loglevel=5",
    "oops=panic",
    "panic_on_warn=1",
    "softlockup_panic=1",
    "panic_print=0xc0",
    # Creating 512 devices that nothing uses takes the debug kernel minutes on a busy host.
    "pty.legacy_count=0",
    # While one CPU sets up a device, QEMU can send another's accesses to the wrong one.
    "maxcpus=1",
)


@dataclass(frozen=True)
class Request:
    command: list[str]
    architecture: arch.Architecture
    foreign_root: Path | None  # whose /usr stands in for the host's
    source: Source
    kernel: Kernel
    module: Path | None
    topology_name: str
    nodes: list[topology.Node]
    meter: bool
    emulator: Path | None  # in place of the host's QEMU
    recording: Path | None
    recording_interval_ms: int
    rwdirs: list[Path]
    qemu_options: list[str]
    kernel_arguments: list[str]


def guest_environment(request: Request) -> dict[str, object]:
    programs = [str(GUEST_BUILD / name) for name in products.PROGRAM_DIRECTORIES]
    own_recording = request.meter and not request.recording
    return {
        "PATH": ":".join([*programs, SYSTEM_PATH]),
        "HOME": "/root",
        "USER": "root",
        "LANG": "C.UTF-8",
        "TERM": os.environ.get("TERM", "dumb"),
        "NUMAHOME_ARCH": request.architecture.name,
        "NUMAHOME_BUILD": request.architecture.build,
        "NUMAHOME_KERNEL": request.kernel.flavour,
        "NUMAHOME_KO": request.module or "",
        "NUMAHOME_KSRC": request.source.tree,
        "NUMAHOME_LINUX": request.source.series,
        "NUMAHOME_RECORDING": GUEST_EXCHANGE / "recording" if own_recording else "",
        "NUMAHOME_SELFTESTS": GUEST_BUILD / products.SELFTESTS,
        "NUMAHOME_TOPOLOGY": request.topology_name,
    }


def write_job(request: Request, exchange: Path) -> None:
    lists = {
        "command": request.command,
        "environment": [f"{name}={value}" for name, value in guest_environment(request).items()],
        "rwdirs": [str(path) for path in request.rwdirs],
        "cwd": [os.getcwd()],
    }
    for name, words in lists.items():
        (exchange / name).write_bytes(b"".join(os.fsencode(word) + b"\0" for word in words))
    (exchange / "topology").write_text(topology.expectation(request.nodes))


def kvm_is_usable() -> bool:
    """/dev/kvm can exist on a CPU that cannot run guests, and they then hang."""
    flags = Path("/proc/cpuinfo").read_text()
    return os.access("/dev/kvm", os.R_OK | os.W_OK) and bool(re.search(r"\b(vmx|svm)\b", flags))


def is_emulated(request: Request) -> bool:
    return bool(request.meter or request.emulator or request.foreign_root) or not kvm_is_usable()


def option_value(path: Path) -> str:
    return str(path).replace(",", ",,")


def share(tag: str, path: Path, settings: str = "") -> list[str]:
    return [
        "-fsdev",
        f"local,id={tag},path={option_value(path)},security_model=none,multidevs=remap{settings}",
        "-device",
        f"virtio-9p-pci,fsdev={tag},mount_tag={tag}",
    ]


def device_options(request: Request, exchange: Path) -> list[str]:
    with open(exchange / "disk", "wb") as disk:
        disk.truncate(SCRATCH_DISK_BYTES)
    options = ["-drive", f"file={option_value(exchange)}/disk,if=virtio,format=raw,cache=unsafe"]
    options += ["-monitor", f"pipe:{exchange}/monitor"]
    options += share("exchange", exchange)
    if request.foreign_root:
        options += share("usr", request.foreign_root / "usr", ",readonly=on")
    for index, path in enumerate(request.rwdirs):
        options += share(f"rwdir{index}", path)
    if is_emulated(request):
        options += request.architecture.emulator_options
    if request.meter:
        nodes = (f"{node.mib}:{node.cpulist}" for node in request.nodes)
        plugins = request.architecture.build / products.METER
        options += shlex.split(capture(ROOT / "qemu/meter/qemu-args", plugins, *nodes))
        recording = option_value(request.recording or exchange / "recording")
        options[-1] += f",record={recording},interval={request.recording_interval_ms}"
    return options


def overlays() -> list[Path]:
    """The checkout is always writable, so that no test depends on where it lies."""
    paths = [Path(name) for name in OVERLAYS]
    return paths if any(map(ROOT.is_relative_to, paths)) else [*paths, ROOT]


def virtme_arguments(request: Request, exchange: Path) -> list[str]:
    # virtme-ng hides these two directories, and the checkout or the cache may be there.
    script = f"umount /var/tmp /var/cache; exec {shlex.quote(str(ROOT / 'qemu/guest/main'))}"
    words = (*KERNEL_ARGUMENTS, *request.architecture.kernel_arguments, *request.kernel_arguments)
    arguments = [
        f"--arch={request.architecture.machine}",
        f"--kimg={request.kernel.image}",
        f"--script-sh={script}",
        "--name=numahome",
        "--force-9p",
        "--show-boot-console",
        *topology.virtme_arguments(request.nodes),
        *(f"--overlay-rwdir={path}" for path in overlays()),
        *(f"--kopt={word}" for word in words),
    ]
    if request.emulator:
        arguments.append(f"--qemu-bin={request.emulator}")
    if request.foreign_root:
        arguments.append(f"--busybox={request.foreign_root}/usr/bin/busybox")
    if request.kernel.flavour in MODULAR:
        arguments += ["--mods=use", f"--save-initramfs={exchange}/initramfs"]
        # The host may lack a /lib/modules to mount on.
        arguments += ["--overlay-rwdir=/usr"]
    else:
        arguments += ["--mods=none"]
    if is_emulated(request):
        arguments.append("--disable-kvm")
    if is_emulated(request) and request.architecture is arch.X86_64:
        # A guest that is preempted while it measures this itself keeps time at the wrong rate.
        arguments.append(f"--kopt=tsc_early_khz={int(capture(products.TSC_KHZ))}")
    return arguments


def prepare(request: Request, exchange: Path) -> list[str]:
    """Fill the exchange directory and return the command that boots the guest."""
    write_job(request, exchange)
    programs = (BUILD / "venv-run/bin").resolve()
    # virtme-ng composes the command and we start it, so that QEMU is our own child to stop.
    command = capture(
        programs / "virtme-run",
        "--dry-run",
        "--show-command",
        *virtme_arguments(request, exchange),
        env={"PATH": f"{programs}:{os.environ['PATH']}", "TMPDIR": str(exchange)},
    )
    # Anonymous memory gets the host's huge pages, so a guest's first touches cost far less.
    command = re.sub(r"memory-backend-memfd(\S*),share=on", r"memory-backend-ram\1", command)
    if request.foreign_root:
        command = command.replace(" init=", f" init={request.foreign_root}/init next_init=")
    return shlex.split(command) + device_options(request, exchange) + request.qemu_options
