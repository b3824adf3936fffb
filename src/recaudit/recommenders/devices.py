"""Where PyTorch computes, and in what precision."""

import torch

from recaudit.errors import InputError


def choose_device(name: str) -> torch.device:
    """``auto`` is CUDA where PyTorch finds it, and otherwise the CPU."""
    found = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = ["cpu", "cuda", *found] if found else ["cpu"]
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name not in choices:
        raise InputError(
            f"PyTorch finds no device '{name}' here. Choose from auto, {', '.join(choices)}."
        )
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported()
