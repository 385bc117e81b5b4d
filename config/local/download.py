"""Installs conda-forge packages: `download.py PREFIX SCRATCH "PACKAGES" ["OTHER PACKAGES"…]`.

A process of its own, because py-rattler sometimes crashes the interpreter as it exits.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, RepoDataRecord, VirtualPackage, install, solve
from rattler.exceptions import SolverError


async def _resolve(scratch: Path, choices: list[str]) -> list[RepoDataRecord]:
    gateway = Gateway(cache_dir=scratch / "index", show_progress=sys.stderr.isatty())
    for choice in choices:
        try:
            return await solve(
                ["conda-forge"], choice.split(), gateway=gateway, virtual_packages=VirtualPackage.detect()
            )
        except SolverError:
            continue
    raise LookupError("it has no build for this platform")


async def _download(prefix: Path, scratch: Path, choices: list[str]) -> None:
    packages = await _resolve(scratch, choices)
    megabytes = sum(package.size or 0 for package in packages) / 1e6
    print(f"Downloading {len(packages)} packages, {megabytes:.0f} MB.", file=sys.stderr, flush=True)
    await install(packages, target_prefix=prefix, cache_dir=scratch / "packages", show_progress=True)


if __name__ == "__main__":
    try:
        asyncio.run(_download(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    except KeyboardInterrupt:
        os._exit(130)
    except Exception as error:  # rattler's errors share no base class
        print(str(error).strip().partition("\n")[0], flush=True)
        os._exit(1)
    os._exit(0)
