"""Where networks run, in which precision, and how they repeat exactly."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TypeVar

import torch

Module = TypeVar("Module", bound=torch.nn.Module)


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16() -> bool:
    """Whether the hardware multiplies in bfloat16. Emulating it is slower than float32."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=has_bfloat16())


def place(network: Module) -> Module:
    """Move a network to the device, with its two-dimensional filters channels-last."""
    for parameter in network.to(device()).parameters():
        if parameter.ndim == 4:
            parameter.data = parameter.data.to(memory_format=torch.channels_last)
    return network


def own_random_stream() -> AbstractContextManager[None]:
    """A context that puts torch's generators back as it found them."""
    return torch.random.fork_rng([torch.cuda.current_device()] if device().type == "cuda" else [])


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Seed torch and choose deterministic kernels, until the context ends.

    Layers draw their weights and dropout masks from the global generators, so those must be borrowed.
    """
    with own_random_stream(), ExitStack() as stack:
        torch.default_generator.manual_seed(seed)
        if device().type == "cuda":
            torch.cuda.manual_seed(seed)
            stack.enter_context(torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True))
        yield
