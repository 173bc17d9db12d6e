"""Target network updates."""

from torch import Tensor

from rlbook_lib.equations._guards import require_same_shape


def polyak_update(target: Tensor, online: Tensor, tau: float) -> Tensor:
    """Polyak averaging, or a soft update: θ⁻ ← (1 − τ) θ⁻ + τ θ. With τ = 1 it is a copy."""
    require_same_shape(target=target, online=online)
    return target.lerp(online, tau)
