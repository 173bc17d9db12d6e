"""Each problem solved again, from its printed text alone, by the library or by autograd.

A number that the page omits or rounds therefore makes a solver fail.
"""

import itertools
import re

import numpy as np
import torch
from scipy import stats
from torch.distributions import Normal, TanhTransform, TransformedDistribution

from rlbook_lib import equations as eq

NUMBER = r"\{?(-?\d+(?:\.\d+)?)\}?"
FALSE = np.array([False])


class Page:
    def __init__(self, text):
        self.text = text
        lines = [line for line in text.split("\n") if line.startswith("| ")]
        cells = [re.findall(r"\| \$(-?[\d.]+)\$ (?=\|)", line) for line in lines]
        self.header = np.array(cells[0] if cells else [], float)
        self.rows = [np.array(row, float) for row in cells[1:] if row]

    def __getitem__(self, symbol):
        return self.read(f"${symbol} = #$")[0]

    def read(self, pattern):
        """The numbers at each # of the pattern."""
        found = re.search(re.escape(pattern).replace(r"\#", NUMBER), self.text)
        return [float(number) for number in found.groups()]

    def action(self, pattern):
        return int(self.read(pattern)[0]) - 1

    @property
    def gamma(self):
        return self[r"\gamma"]

    @property
    def alpha(self):
        return self[r"\alpha"]


def tensor(values, gradient=False):
    return torch.tensor(np.array(values, float), requires_grad=gradient)


def derivative(output, parameter):
    return torch.autograd.grad(output, parameter, retain_graph=True)[0]


def expected_return(page):
    long, short = (eq.discounted_return(row, page.gamma) for row in page.rows)
    return long, np.average([long, short], weights=[page["p"], 1 - page["p"]])


def elite_update(page):
    thetas, returns = page.rows
    mean, std = stats.norm.fit(thetas[np.argsort(returns)[-3:]])
    return mean, std**2


def one_backup(page):
    P, r, rows = np.zeros((3, 2, 3)), np.zeros((3, 2)), np.array(page.rows)
    np.testing.assert_allclose(rows[:, 1:].sum(1), 1)
    r[0], P[0, :, 1:] = rows[:, 0], rows[:, 1:3]
    V, policy = np.array([0, page["V(x)"], page["V(y)"]]), [[page["p"], 1 - page["p"]]] * 3
    return (
        eq.bellman_expectation(P, r, np.array(policy), V, page.gamma)[0],
        eq.bellman_optimality(P, r, V, page.gamma)[0],
    )


def two_state_values(page):
    P = np.array([[[0, 1]], [[page["p"], 0]]])
    r = np.array([[page[r"r^\pi(x)"]], [page[r"r^\pi(y)"]]])
    return eq.policy_evaluation(P, r, np.ones((2, 1)), page.gamma)


def error_bound(page):
    """The bound is attained by the MDP in which each state leads to itself."""
    before, V = page.rows
    P, r = np.eye(3)[:, None], (V - page.gamma * before)[:, None]
    optimal = eq.policy_evaluation(P, r, np.ones((3, 1)), page.gamma)
    now = abs(V - optimal).max()
    for _ in range(int(page["m"])):
        V = eq.bellman_optimality(P, r, V, page.gamma)
    return now, abs(V - optimal).max()


def td_and_monte_carlo(page):
    V, r = page.rows
    targets = eq.td_target(r[:1], V[1:2], FALSE, page.gamma)[0]
    targets = targets, eq.discounted_return(r, page.gamma)
    return [eq.td_update(V[0], target, page.alpha) for target in targets]


def one_update(page):
    r, q, taken = np.array([page["r"]]), np.array(page.rows), page.action("$a' = a_#$")
    targets = (
        eq.q_learning_target(r, q, FALSE, page.gamma),
        eq.sarsa_target(r, q, np.array([taken]), FALSE, page.gamma),
    )
    return [eq.td_update(page["Q(s, a)"], y[0], page.alpha) for y in targets]


def exploring_target(page):
    (q,) = page.rows
    policy = eq.epsilon_greedy_policy(q[None], page[r"\varepsilon"])[0]
    return policy[q.argmax()], policy @ (page["r"] + page.gamma * q)


def minibatch_loss(page):
    r, q, *ahead = page.rows
    y = eq.q_learning_target(r, np.array(ahead).T, np.array([False, True]), page.gamma)
    return y[0], eq.squared_loss(tensor(q), tensor(y))


def semi_gradient_step(page):
    theta = tensor([page[r"\theta_1"], page[r"\theta_2"]], gradient=True)
    q = tensor(page.rows) @ theta
    y = page["r"] + page.gamma * q[1:].max()
    gradient = derivative(eq.squared_loss(q[:1], y[None]), theta)
    return y - q[0], (theta - page.alpha * gradient)[0]


def three_step_targets(page):
    r, best = page.rows
    for t in (0, 2):
        steps = np.arange(t, t + 3)
        rewards, k = eq.n_step_reward(
            np.append(r, 99)[None, steps], steps[None] == 3, page.gamma
        )
        yield eq.td_target(rewards, best[t + k - 1], FALSE, page.gamma**k)[0]


def two_targets(page):
    online, target = (tensor([row]) for row in page.rows)
    values = target.max(), eq.double_q_value(online, target)[0]
    return [page["r"] + page.gamma * value for value in values]


def expected_maximum(page):
    q, c = page.rows
    estimates = q + c * np.array(list(itertools.product([-1, 1], repeat=2)))
    assert (estimates[:, 0] != estimates[:, 1]).all()
    first, second = np.repeat(estimates, 4, axis=0), np.tile(estimates, (4, 1))
    return estimates.max(1).mean(), eq.double_q_value(tensor(first), tensor(second)).mean()


def projected_target(page):
    atoms, discount = tensor(page.header), tensor([page.gamma])
    moved = eq.shifted_atoms(tensor([page["r"]]), atoms, torch.tensor(FALSE), discount)
    target = eq.project(moved, tensor(page.rows), atoms)[0]
    return [target[atoms == float(z)] for z in re.findall(rf"atom at \${NUMBER}", page.text)]


def action_and_loss(page):
    *predicted, target = page.rows
    q = np.array(predicted) @ page.header
    assert abs(q[0] - q[1]) > 0.01
    logits = tensor([predicted[q.argmax()]]).log()
    return q.max(), eq.cross_entropy_loss(logits, tensor([target]))


def softmax_step(page):
    logits = tensor(np.log(page.rows), gradient=True)
    log_prob = eq.categorical_log_prob(logits, torch.tensor([page.action("takes $a_#$")]))
    loss = eq.policy_gradient_loss(log_prob, tensor([page["G"] - page["b"]]))
    step = -page.alpha * derivative(loss, logits)[0]
    return [step[int(a) - 1] for a in re.findall(r"logit of \$a_(\d)", page.text)]


def gaussian_scores(page):
    theta = tensor([page[r"\mu"], np.log(page[r"\sigma"])], gradient=True)
    log_prob = Normal(theta[0], theta[1].exp()).log_prob(tensor(page["a"]))
    return derivative(page[r"\hat{A}"] * log_prob, theta)


def baseline_variance(page):
    p, theta = page["p"], tensor(np.log(page["p"] / (1 - page["p"])), gradient=True)
    rewards = page.read("reward $#$, and the right arm always gives $#$")
    chances = torch.stack([theta.sigmoid(), (-theta).sigmoid()])
    g = [float(derivative((rewards[a] - page["b"]) * chances[a].log(), theta)) for a in (0, 1)]
    return derivative(chances @ tensor(rewards), theta), np.cov(g, aweights=[p, 1 - p], ddof=0)


def rollout_advantages(page):
    r, V = page.rows
    after, ends = np.append(V[1:], page["V(s_4)"]), np.arange(4) == 1
    return (eq.n_step_returns(r, after, ends, np.zeros(4, bool), page.gamma) - V)[[0, 2]]


def three_losses(page):
    logits, error = tensor(page.rows).log(), page["y"] - page[r"V_\phi(s)"]
    log_prob = eq.categorical_log_prob(logits, torch.tensor([page.action("took $a_#$")]))
    actor = eq.policy_gradient_loss(log_prob, tensor([error]))
    return actor, actor + page["c_V"] * error**2 - page[r"\beta"] * eq.categorical_entropy(
        logits
    )


def advantages_by_hand(page):
    r, V = page.rows
    episode = r, V, np.append(V[1:], 99), np.arange(3) == 2, np.zeros(3, bool), page.gamma
    advantages = eq.gae(*episode, page[r"\lambda"])
    return eq.gae(*episode, 0.0)[0], advantages[0], (V + advantages)[1]


def episode_boundary(page):
    end, never = np.arange(3) == 1, np.zeros(3, bool)
    for flags in [(never, end), (end, never)]:
        yield eq.gae(*page.rows, *flags, page.gamma, page[r"\lambda"])[0]


def weighted_estimates(page):
    """With a critic of zero, the estimates are partial sums of the discounted rewards."""
    r = np.diff(page.rows[0], prepend=0) / page.gamma ** np.arange(3)
    zeros, flags = np.zeros(3), (np.arange(3) == 2, np.zeros(3, bool))
    return r[1], eq.gae(r, zeros, zeros, *flags, page.gamma, page[r"\lambda"])[0]


def surrogate_and_kl(page):
    old, new, q = page.rows
    actions = np.repeat(np.arange(3), np.rint(10 * old).astype(int))
    batch = np.log(new[actions]), np.log(old[actions]), q[actions] - q[actions].mean()
    return eq.surrogate(*map(tensor, batch)), stats.entropy(old, new)


def natural_step(page):
    g = tensor(page.read(r"g = \begin{bmatrix} # \\ #"))
    F = tensor(page.read(r"F = \begin{bmatrix} # & # \\ # & #")).reshape(2, 2)
    assert torch.linalg.eigvalsh(F).min() > 0
    x = torch.linalg.solve(F, g)
    return x[0], eq.trust_region_step(x, F @ x, page[r"\delta"])[0]


def _objectives(page, shift):
    old, new, advantage = map(tensor, page.rows[:3])
    batch = new.log() + shift, old.log(), advantage
    return eq.surrogate(*batch), eq.clipped_surrogate(*batch, page[r"\epsilon"])


def clipped_objective(page):
    return _objectives(page, 0)


def clipped_gradient(page):
    theta = tensor(0, gradient=True)
    return [derivative(each, theta) for each in _objectives(page, theta * tensor(page.rows[3]))]


def actor_step(page):
    theta, s = tensor(page[r"\theta"], gradient=True), page["s"]
    k, c = page.read(r"(s, a) = #\, s a - #\, a^2")
    a = theta * s
    q = k * s * a - c * a**2
    return derivative(q, a), theta - page.alpha * derivative(-q, theta)


def critic_target(page):
    (_, actor), (online, critic), s = *page.rows, page["s'"]
    value = np.array([s + critic * (actor * s)])
    y = eq.td_target(np.array([page["r"]]), value, FALSE, page.gamma)[0]
    return y, eq.polyak_update(tensor(critic), tensor(online), page[r"\tau"])


def smoothed_target(page):
    mu, xi = tensor([[page[r"\mu_{\theta^-}(s')"]]]), tensor([[page[r"\xi"]]])
    a = eq.smoothed_action(mu, xi, page[r"\tilde{\sigma}"], page["c"])
    b1, k1, b2, k2 = page.read(r"critics are $# + #\, a$ and $# - #\, a$")
    return a, page["r"] + page.gamma * min(b1 + k1 * a, b2 - k2 * a)


def bias_of_minimum(page):
    bias, error = np.minimum.outer(*page.rows).mean(), 0
    for _ in range(300):
        error = page.gamma * (error + bias)
    return bias, error


def soft_target(page):
    log_prob, *critics = map(tensor, page.rows)
    online = eq.soft_value(torch.minimum(*critics[:2]), log_prob, page.alpha)
    target = eq.soft_value(torch.minimum(*critics[2:]), log_prob, page.alpha)
    return page["r"] + page.gamma * target[1], -online[0]


def boltzmann_policy(page):
    q = np.array(page.rows)
    policy = eq.soft_greedy_policy(q, page.alpha)
    value = eq.soft_policy_evaluation(np.zeros((1, 3, 1)), q, policy, 0.5, page.alpha)
    return policy[0, page.action("take $a_#$")], value[0]


def squashed_density(page):
    mu, sigma = tensor(page[r"\mu"]), tensor(page[r"\sigma"])
    a = torch.tanh(mu + sigma * page[r"\xi"])
    return a, TransformedDistribution(Normal(mu, sigma), TanhTransform()).log_prob(a)
