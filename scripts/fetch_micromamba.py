"""Install conda-forge's micromamba in the folder given, on a machine with no conda."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def fetch(folder: str) -> None:
    records = await solve(["conda-forge"], ["micromamba"], virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)


asyncio.run(fetch(sys.argv[1]))
os._exit(0)  # rattler's threads can crash an interpreter that is shutting down.
