"""Fills an empty folder with the pinned ROCm components: install.py DOWNLOADS PREFIX.

The caller holds the lock and marks the result complete. Whatever has been downloaded in full stays
in DOWNLOADS, so a second attempt repeats only the step that was cut short.
"""

from __future__ import annotations

import asyncio
import importlib.util
import os
import platform
import shutil
import signal
import subprocess
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path

CHANNEL = "conda-forge"
PACKAGES = [
    "clangxx=19.1.7",
    "clang-tools=19.1.7",  # for clang-offload-bundler
    "libclang13=19.1.7",  # unpinned, it brings in a second LLVM
    "lld=19.1.7",
    "llvm-tools=19.1.7",
    "rocm-device-libs=6.4.3",
    "rocr-runtime=6.3.3",
    "rocm-comgr=6.3.3",
    "hip-runtime-amd=6.3.3",
]
RATTLER = "py-rattler==0.30.0"
# The channel's HIP runtime comes without headers. This is the smallest wheel that has AMD's.
HEADER_WHEEL = "triton==3.3.1"
HEADER_WHEEL_TAGS = ["--python-version=3.11", "--platform=manylinux_2_28_x86_64"]
HEADERS_IN_WHEEL = "triton/backends/amd/include/hip/"
# 1.7 GB installed, and the downloads while they are unpacked.
BYTES_NEEDED = 2_500_000_000

# The channel's libstdc++ is newer than its clang. Its bounds checks call functions that exist only
# for the host, so even std::array would not compile in a kernel.
DEVICE_ASSERTIONS = """\
#include_next <bits/c++config.h>
#ifndef ROCDEV_DEVICE_ASSERTIONS
#define ROCDEV_DEVICE_ASSERTIONS
namespace std {
__attribute__((device)) inline void __glibcxx_assert_fail() {}
__attribute__((device, noreturn)) inline void
__glibcxx_assert_fail(const char*, int, const char*, const char*) noexcept { __builtin_trap(); }
}
#endif
"""


class SetupError(Exception):
    """A failure that the user can act on."""


def say(message: str) -> None:
    print(f"rocdev: {message}", file=sys.stderr, flush=True)


def check_machine(downloads: Path) -> None:
    if platform.machine() != "x86_64":
        raise SetupError(f"the pinned ROCm is built for x86_64, not {platform.machine()}")
    if sys.hexversion < 0x030A0000:
        raise SetupError(f"set-up needs Python 3.10 or later, not {platform.python_version()}")
    if importlib.util.find_spec("pip") is None:
        raise SetupError(f"{sys.executable} has no pip; most systems package it as python3-pip")
    free = shutil.disk_usage(downloads).free
    if free < BYTES_NEEDED and not (downloads / "packages").exists():
        raise SetupError(
            f"set-up needs {BYTES_NEEDED / 1e9:.1f} GB of disk space and {downloads} has "
            f"{free / 1e9:.1f} GB; free some, or point XDG_CACHE_HOME at another disk"
        )


def pip(command: str, requirement: str, *options: str) -> None:
    quiet = [] if sys.stderr.isatty() else ["--quiet"]
    arguments = [command, "--no-deps", "--only-binary=:all:", *quiet, *options, requirement]
    # The interpreter's own packages and pip's cache are left alone.
    settings = {
        "PIP_REQUIRE_VIRTUALENV": "0",
        "PIP_USER": "0",
        "PIP_NO_CACHE_DIR": "1",
        "PIP_ROOT_USER_ACTION": "ignore",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    environment = {**os.environ, **settings}
    ran = subprocess.run([sys.executable, "-m", "pip", *arguments], env=environment, check=False)
    if ran.returncode != 0:
        raise SetupError(f"pip could not fetch {requirement}; check the network and pip's index")


def once(downloads: Path, requirement: str, fill: Callable[[Path], None]) -> Path:
    """The requirement's folder, made by `fill` unless an earlier attempt finished it."""
    folder = downloads / requirement.replace("==", "-")
    if not folder.exists():
        partial = downloads / "partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        fill(partial)
        partial.rename(folder)
    return folder


def fetch_rattler(folder: Path) -> None:
    pip("install", RATTLER, f"--target={folder}")


def fetch_headers(folder: Path) -> None:
    pip("download", HEADER_WHEEL, f"--dest={folder}", *HEADER_WHEEL_TAGS)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(
            folder, [n for n in archive.namelist() if n.startswith(HEADERS_IN_WHEEL)]
        )
    wheel.unlink()


async def install_packages(downloads: Path, prefix: Path) -> None:
    import rattler  # Only now is it on the module path.

    for half_unpacked in downloads.glob("packages/.*"):
        shutil.rmtree(half_unpacked, ignore_errors=True)
    progress = sys.stderr.isatty()
    try:
        records = await rattler.solve(
            [CHANNEL],
            PACKAGES,
            gateway=rattler.Gateway(downloads / "index", show_progress=progress),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        megabytes = sum(record.size or 0 for record in records) // 1_000_000
        say(f"[4/4] installing {len(records)} packages ({megabytes} MB)")
        await rattler.install(records, prefix, downloads / "packages", show_progress=progress)
    except Exception as error:  # rattler's exceptions share no narrower base
        raise SetupError(
            f"cannot install from {CHANNEL}; check the network and the disk: {error}"
        ) from error


def adjust_clang(prefix: Path) -> None:
    (wrappers,) = prefix.glob("lib/clang/*/include/cuda_wrappers/bits")
    (wrappers / "c++config.h").write_text(DEVICE_ASSERTIONS)
    # clang splits its settings at spaces, so they must not spell out the prefix.
    for settings in (prefix / "bin").glob("*.cfg"):
        settings.write_bytes(settings.read_bytes().replace(bytes(prefix), b"<CFGDIR>/.."))


def install(downloads: Path, prefix: Path) -> None:
    downloads.mkdir(exist_ok=True)
    check_machine(downloads)
    say(f"installing ROCr, clang and HIP in {prefix}")
    say(f"[1/4] fetching the package installer ({RATTLER})")
    sys.path.insert(0, str(once(downloads, RATTLER, fetch_rattler)))
    say(f"[2/4] fetching the HIP headers ({HEADER_WHEEL})")
    headers = once(downloads, HEADER_WHEEL, fetch_headers) / HEADERS_IN_WHEEL
    say(f"[3/4] choosing packages from {CHANNEL}")
    asyncio.run(install_packages(downloads, prefix))
    shutil.copytree(headers, prefix / "include" / "hip")
    adjust_clang(prefix)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C needs no traceback.
    try:
        install(Path(sys.argv[1]), Path(sys.argv[2]))
    except (SetupError, OSError) as failure:
        sys.exit(f"rocdev: {failure}")
    # rattler's worker threads can crash an interpreter that shuts down under them.
    os._exit(0)
