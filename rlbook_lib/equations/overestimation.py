"""Ways to reduce overestimation in TD targets: double Q-learning and policy smoothing."""

from torch import Tensor

from rlbook_lib.equations._guards import require_same_shape


def double_q_value(online_q: Tensor, target_q: Tensor) -> Tensor:
    """The Double DQN value of the next state: Q(s′, argmax_a′ Q(s′, a′; θ); θ⁻).

    The online network selects the action, and the target network evaluates it. Both arguments
    are (B, A), and the result is (B,).
    """
    require_same_shape(online_q=online_q, target_q=target_q)
    return target_q.gather(1, online_q.argmax(dim=1, keepdim=True)).squeeze(1)


def smoothed_action(action: Tensor, noise: Tensor, sigma: float, limit: float) -> Tensor:
    """TD3's target policy smoothing: ã = clip(a + clip(σ ξ, −c, c), −1, 1).

    The `noise` ξ is standard normal, and c is `limit`.
    """
    require_same_shape(action=action, noise=noise)
    return (action + (sigma * noise).clamp(-limit, limit)).clamp(-1, 1)
