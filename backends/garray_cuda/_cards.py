"""What NVML says of a card. Unlike the CUDA runtime, it answers without making a context there."""

from __future__ import annotations

from cuda.bindings import nvml

_PROHIBITED, _EXCLUSIVE_PROCESS = 2, 3
"""NVML's compute modes. The bindings' names for them differ between releases."""


def free_memory(pci_bus_id: str) -> int:
    """The bytes that a new process could have: none on a card that would refuse it."""
    nvml.init_v2()
    try:
        card = nvml.device_get_handle_by_pci_bus_id_v2(pci_bus_id)
        mode = nvml.device_get_compute_mode(card)
        exclusive = mode == _EXCLUSIVE_PROCESS
        if mode == _PROHIBITED or (exclusive and len(nvml.device_get_compute_running_processes_v3(card))):
            return 0
        return nvml.device_get_memory_info_v2(card).free
    finally:
        nvml.shutdown()
