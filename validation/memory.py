"""Samples the memory of a running process."""

import math
import subprocess
import time
from contextlib import suppress

import numpy as np
import psutil
import pynvml

from gromacs import Array

MIB = 2**20


def device_memory(pid: int) -> tuple[float, float]:
    """MiB in use on the first NVIDIA GPU, by all and by this process. NaN is for what the driver does not tell."""
    total = own = math.nan
    with suppress(pynvml.NVMLError):
        device = pynvml.nvmlDeviceGetHandleByIndex(0)
        total = pynvml.nvmlDeviceGetMemoryInfo(device).used / MIB
        for process in pynvml.nvmlDeviceGetComputeRunningProcesses(device):
            if process.pid == pid and process.usedGpuMemory:
                own = process.usedGpuMemory / MIB
    return total, own


def watch(process: "subprocess.Popen[bytes]") -> Array:
    """Until the process ends, a row every second: the time, its resident MiB, and the two of `device_memory`."""
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
    start, rows = time.monotonic(), []
    while process.poll() is None:
        with suppress(psutil.Error):
            resident = psutil.Process(process.pid).memory_info().rss / MIB
            rows.append((time.monotonic() - start, resident, *device_memory(process.pid)))
        time.sleep(1)
    return np.array(rows)
