"""Checks that TraceJury installs from wheels alone on each platform: `python -m benchmarks.platforms`.

It asks the package index through uv, and installs and runs nothing.
"""

import os
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
PLATFORMS = {
    "macOS 13, Intel": "x86_64-apple-darwin",
    "macOS 13, Apple silicon": "aarch64-apple-darwin",
    "Windows, x64": "x86_64-pc-windows-msvc",
    "Linux, x64, glibc 2.28": "x86_64-manylinux_2_28",
    "Linux, Arm, glibc 2.28": "aarch64-manylinux_2_28",
}
PYTHONS = ("3.11", "3.13", "3.14")
RUNTIMES = ("openvino", "onnxruntime", "onnxruntime-gpu")
NVIDIA = ("x86_64-pc-windows-msvc", "x86_64-manylinux_2_28")


def resolve(platform: str, python: str, *options: str) -> set[str]:
    """Raises LookupError with uv's reason."""
    command = ["uv", "pip", "compile", str(PROJECT), "--quiet", "--no-header", "--no-annotate", *options]
    command += ["--python-platform", platform, "--python-version", python]
    env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        raise LookupError(" ".join(done.stderr.split())[:300])
    return set(done.stdout.split())


def check(platform: str, python: str, *extras: str) -> str:
    wheels = resolve(platform, python, "--only-binary", ":all:", *extras)
    # An installer takes the newest release even if it has no wheel, and then needs a compiler.
    if from_source := resolve(platform, python, *extras) - wheels:
        raise LookupError(f"a plain install would build {', '.join(sorted(from_source))}")
    return ", ".join(sorted(pin for pin in wheels if pin.partition("==")[0] in RUNTIMES)) or "no runtime"


def main() -> None:
    cases = [(name, platform, python, ()) for name, platform in PLATFORMS.items() for python in PYTHONS]
    cases += [
        (f"{name}, NVIDIA", platform, PYTHONS[0], ("--extra", "nvidia"))
        for name, platform in PLATFORMS.items()
        if platform in NVIDIA
    ]
    failures = 0
    for name, platform, python, extras in cases:
        try:
            outcome = check(platform, python, *extras)
        except LookupError as error:
            failures += 1
            outcome = f"FAILS: {error}"
        print(f"{name}, Python {python}: {outcome}", flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
