"""Problems on REINFORCE, A2C, GAE, TRPO and PPO."""

from collections.abc import Sequence
from fractions import Fraction

from rlbook_lib.course.exams.arithmetic import clip, discounted, dot, log, mean, sqrt, total
from rlbook_lib.course.exams.bank import _feedback as said
from rlbook_lib.course.exams.drawing import Draw, require
from rlbook_lib.course.exams.problem import Part, Problem, Variant
from rlbook_lib.course.exams.typesetting import (
    added,
    equals,
    listed,
    num,
    par,
    products,
    row,
    series,
    table,
)

ACTIONS = ["Action", "$a_1$", "$a_2$", "$a_3$"]
OLD, NEW = r"$\pi_{\text{old}}(a_t \mid s_t)$", r"$\pi_\theta(a_t \mid s_t)$"
ADVANTAGE, N_STEP = r"$\hat{A}_t$", r"$\hat{A}^{(n)}_0$"
BASELINE_KEPT = "The baseline was not subtracted from the return."
LAMBDA_ONLY = "The TD errors are weighted by powers of γλ, and not of λ alone."
GAMMA_ONLY = "The TD errors are weighted by powers of γλ, and not of γ alone."
NOT_PESSIMISTIC = (
    "A sample whose ratio has moved against its advantage keeps its unclipped term, because "
    "that term is the smaller one."
)
UNCLIPPED = "The clipping was ignored."
NEXT_EPISODE = "The sum must stop at the end of the episode, and not run on into the next."


def softmax_step(draw: Draw) -> Variant:
    p, alpha = draw.distribution(3), draw.among(0.1, 0.2, 0.25, 0.5)
    returned, baseline = draw.distinct(2, -5, 12)
    taken = draw.index(3)
    other = (taken + 1 + draw.index(2)) % 3
    statement = rf"""
        A softmax policy has one logit for each of three actions, and these logits are its only
        parameters. In an episode of one step, it takes $a_{taken + 1}$, and the return is
        $G = {num(returned)}$. REINFORCE makes one step of plain gradient ascent on this
        episode, with the baseline $b = {num(baseline)}$ and the learning rate
        $\alpha = {num(alpha)}$.

        {table(ACTIONS, ["Probability", *p])}
        """
    advantage = returned - baseline

    def change(action: int, score: Fraction, reason: str, wrong: dict[str, Fraction]) -> Part:
        step = alpha * advantage * score
        return Part(
            f"By how much does the logit of $a_{action + 1}$ change? A decrease is negative.",
            step,
            rf"""The derivative of $\log \pi(a_{taken + 1})$ with respect to this logit is
            ${reason} {equals(score)}$. So the change is
            ${num(alpha)}\,({num(returned)} - {par(baseline)}) \times {par(score)}
            {equals(step)}$.""",
            {
                BASELINE_KEPT: alpha * returned * score,
                said.DESCENT: -step,
                "The probability was differentiated, instead of its logarithm.": (
                    step * p[taken]
                ),
                **wrong,
            },
        )

    unnormalised = {"The softmax's normalising term was not differentiated.": alpha * advantage}
    a = change(taken, 1 - p[taken], rf"1 - \pi(a_{taken + 1})", unnormalised)
    b = change(other, -p[other], rf"-\pi(a_{other + 1})", {})
    return Variant(statement, [a, b])


def gaussian_scores(draw: Draw) -> Variant:
    sigma, mu = draw.among(0.5, 2, 4), draw.whole(-3, 3)
    z, advantage = draw.among(-2.5, -2, -1.5, -0.5, 0.5, 1.5, 2, 2.5), draw.whole(-6, 6)
    action = mu + sigma * z
    by_mean, by_log_std = advantage * z / sigma, advantage * (z**2 - 1)
    statement = rf"""
        A Gaussian policy has two parameters, its mean $\mu$ and the natural logarithm of its
        standard deviation, $\log \sigma$. At present, $\mu = {num(mu)}$ and
        $\sigma = {num(sigma)}$. It samples the action $a = {num(action)}$, whose advantage
        estimate is $\hat{{A}} = {num(advantage)}$. Use this one sample to estimate the policy
        gradient, which points towards a higher return.
        """
    a = Part(
        r"What is the estimate's component for $\mu$?",
        by_mean,
        rf"""The log-density is $-(a - \mu)^2 / (2 \sigma^2) - \log \sigma$ plus a constant. So
        the component is $\hat{{A}}\, (a - \mu) / \sigma^2 = {num(advantage)} \times
        {par(action - mu)} / {num(sigma**2)} {equals(by_mean)}$.""",
        {
            "The score is divided by the variance, and not by σ.": advantage * z,
            "The score was not multiplied by the advantage.": z / sigma,
            "The derivative has the wrong sign.": -by_mean,
        },
    )
    b = Part(
        r"What is its component for $\log \sigma$?",
        by_log_std,
        rf"""It is $\hat{{A}}\, ((a - \mu)^2 / \sigma^2 - 1) =
        {num(advantage)}\,({num(z**2)} - 1) {equals(by_log_std)}$.""",
        {
            "This is the derivative with respect to σ, and not log σ.": by_log_std / sigma,
            "The density's normalising term, −log σ, was left out.": advantage * z**2,
            "The derivative has the wrong sign.": -by_log_std,
        },
    )
    return Variant(statement, [a, b])


def baseline_variance(draw: Draw) -> Variant:
    p = draw.among(0.2, 0.25, 0.3, 0.4, 0.6, 0.7, 0.75, 0.8)
    *rewards, baseline = draw.distinct(3, -4, 10)
    chances, scores = [p, 1 - p], [1 - p, -p]

    def moments(b: Fraction) -> tuple[list[Fraction], Fraction, Fraction]:
        g = [(reward - b) * score for reward, score in zip(rewards, scores, strict=True)]
        return g, dot(chances, g), dot(chances, [value**2 for value in g])

    g, expected, square = moments(baseline)
    variance = square - expected**2
    statement = rf"""
        A bandit has two arms. The left arm always gives the reward ${num(rewards[0])}$, and
        the right arm always gives ${num(rewards[1])}$. The policy pulls the left arm with the
        probability $p = 1 / (1 + e^{{-\theta}})$, and at present $p = {num(p)}$. Let
        $\hat{{g}}$ be REINFORCE's estimate of $dJ / d\theta$ from a single pull, with the
        baseline $b = {num(baseline)}$.
        """
    a = Part(
        r"What is the mean of $\hat{g}$?",
        expected,
        rf"""The derivative of the log-probability is $1 - p$ for the left arm, and $-p$ for
        the right. Multiplying by $r - b$ gives $\hat{{g}} = {num(g[0])}$ and
        $\hat{{g}} = {num(g[1])}$. The mean is ${products(chances, g)} {equals(expected)}$,
        which does not depend on the baseline.""",
        {
            "The two outcomes were not weighted by their probabilities.": mean(g),
            "This is the derivative with respect to p, and not θ.": rewards[0] - rewards[1],
            "The derivative has the wrong sign.": -expected,
        },
    )
    b = Part(
        r"What is the variance of $\hat{g}$?",
        variance,
        rf"""It is $\mathbb{{E}}[\hat{{g}}^2] - \mathbb{{E}}[\hat{{g}}]^2 =
        {num(p)} \times {par(g[0])}^2 + {num(1 - p)} \times {par(g[1])}^2 - {par(expected)}^2
        {equals(variance)}$.""",
        {
            "The square of the mean was not subtracted.": square,
            BASELINE_KEPT: moments(Fraction(0))[2] - expected**2,
        },
    )
    return Variant(statement, [a, b])


def rollout_advantages(draw: Draw) -> Variant:
    gamma, r, v = draw.discount(), draw.distinct(4, -4, 8), draw.distinct(5, -3, 12)
    ended, cut = discounted(r[:2], gamma), discounted([*r[2:], v[4]], gamma)
    statement = rf"""
        A2C collects a rollout of four steps from one environment. The step at $t = 1$ reaches
        a terminal state, so $s_2$ is the first state of a new episode. That episode is still
        running when the rollout ends, and the critic gives $V(s_4) = {num(v[4])}$. Each step's
        target is the longest n-step return that the rollout allows, with
        $\gamma = {num(gamma)}$. The advantages are not normalised.

        {table(["Step $t$", 0, 1, 2, 3], ["$r_t$", *r], ["$V(s_t)$", *v[:4]])}
        """
    a = Part(
        r"What is the advantage estimate $\hat{A}_0$?",
        ended - v[0],
        rf"""The return stops at the termination, so $y_0 = {series(r[:2], gamma)}
        {equals(ended)}$, and $\hat{{A}}_0 = {num(ended)} - {par(v[0])}
        {equals(ended - v[0])}$.""",
        {
            NEXT_EPISODE: discounted([*r, v[4]], gamma) - v[0],
            said.TERMINAL_BOOTSTRAP: ended + gamma**2 * v[2] - v[0],
            said.NO_BASELINE: ended,
        },
    )
    b = Part(
        r"What is the advantage estimate $\hat{A}_2$?",
        cut - v[2],
        rf"""The return bootstraps from $s_4$, so $y_2 = {series([*r[2:], v[4]], gamma)}
        {equals(cut)}$, and $\hat{{A}}_2 = {num(cut)} - {par(v[2])} {equals(cut - v[2])}$.""",
        {
            said.NO_BOOTSTRAP: discounted(r[2:], gamma) - v[2],
            said.BOOTSTRAP_DISCOUNT: discounted(r[2:], gamma) + gamma * v[4] - v[2],
            "This is the one-step TD error.": r[2] + gamma * v[3] - v[2],
            said.NO_BASELINE: cut,
        },
    )
    return Variant(statement, [a, b])


def three_losses(draw: Draw) -> Variant:
    p = draw.distribution(3)
    taken, (y, value) = draw.index(3), draw.distinct(2, -2, 5)
    c, beta = draw.among(0.25, 0.5), draw.among(0.1, 0.2, 0.5)
    advantage, entropy = y - value, -dot(p, map(log, p))
    actor, critic = -advantage * log(p[taken]), c * advantage**2
    loss = actor + critic - beta * entropy
    terms = " + ".join(rf"{num(each)} \log {num(each)}" for each in p)
    statement = rf"""
        An A2C batch holds a single step, in which the policy in the table took
        $a_{taken + 1}$. The n-step return is $y = {num(y)}$, and the critic's estimate is
        $V_\phi(s) = {num(value)}$. The loss that is minimised has three terms: the policy
        loss, the critic's squared error (which is not halved) with the coefficient
        $c_V = {num(c)}$, and the entropy bonus with the coefficient $\beta = {num(beta)}$.
        The advantage is not normalised, and logarithms are natural.

        {table(ACTIONS, ["Probability", *p])}
        """
    a = Part(
        "What is the policy loss?",
        actor,
        rf"""The advantage is $\hat{{A}} = {num(y)} - {par(value)} {equals(advantage)}$, so
        $-\hat{{A}} \log \pi(a_{taken + 1}) = {num(-advantage)} \log {num(p[taken])}
        {equals(actor)}$.""",
        {
            "The loss is minimised, so it needs a minus sign.": -actor,
            said.NO_BASELINE: -y * log(p[taken]),
            said.BASE_TEN: actor / log(10),
        },
    )
    b = Part(
        "What is the total loss?",
        loss,
        rf"""The entropy is $H = -({terms}) {equals(entropy)}$. So
        $L = {num(actor)} + {num(c)} \times {par(advantage)}^2 - {num(beta)} \times
        {num(entropy)} {equals(loss)}$.""",
        {
            "The entropy is a bonus, so it is subtracted from the loss.": (
                loss + 2 * beta * entropy
            ),
            "The policy loss has the wrong sign.": loss - 2 * actor,
            "The squared error was halved.": loss - critic / 2,
        },
    )
    return Variant(statement, [a, b])


def advantages_by_hand(draw: Draw) -> Variant:
    gamma, lam = draw.discount(), draw.among(0.25, 0.5, 0.75)
    r, v = draw.distinct(3, -4, 8), draw.distinct(3, -3, 10)
    after = [*v[1:], Fraction(0)]
    deltas = [r[t] + gamma * after[t] - v[t] for t in range(3)]
    first, second = discounted(deltas, gamma * lam), discounted(deltas[1:], gamma * lam)
    statement = rf"""
        The table shows a whole episode, which terminates after its third step, and the
        critic's estimates. Use generalised advantage estimation (GAE), with
        $\gamma = {num(gamma)}$ and $\lambda = {num(lam)}$.

        {table(["Step $t$", 0, 1, 2], ["$r_t$", *r], ["$V(s_t)$", *v])}
        """
    a = Part(
        r"What is the TD error $\delta_0$?",
        deltas[0],
        rf"$\delta_0 = {series([r[0], v[1]], gamma)} - {par(v[0])} {equals(deltas[0])}$.",
        {said.NO_BASELINE: deltas[0] + v[0], said.NO_DISCOUNT: r[0] + v[1] - v[0]},
    )
    b = Part(
        r"What is the advantage estimate $\hat{A}_0$?",
        first,
        rf"""In the same way $\delta_1 = {num(deltas[1])}$, and
        $\delta_2 = {num(r[2])} - {par(v[2])} {equals(deltas[2])}$ because the episode
        terminates. With $\gamma \lambda = {num(gamma * lam)}$, we get
        $\hat{{A}}_0 = {series(deltas, gamma * lam)} {equals(first)}$.""",
        {
            LAMBDA_ONLY: discounted(deltas, lam),
            GAMMA_ONLY: discounted(deltas, gamma),
            "The sum of TD errors has no factor of 1 − λ.": (1 - lam) * first,
        },
    )
    c = Part(
        "What is the λ-return $y_1$, which is the critic's target at $t = 1$?",
        v[1] + second,
        rf"""$\hat{{A}}_1 = {series(deltas[1:], gamma * lam)} {equals(second)}$, so
        $y_1 = V(s_1) + \hat{{A}}_1 {equals(v[1] + second)}$.""",
        {
            "This is the advantage estimate. The target adds the state's value to it.": second,
            "This is the Monte Carlo return.": discounted(r[1:], gamma),
            "This is the one-step TD target.": v[1] + deltas[1],
        },
    )
    return Variant(statement, [a, b, c])


def episode_boundary(draw: Draw) -> Variant:
    gamma, lam = draw.discount(), draw.among(0.25, 0.5, 0.75)
    r, v = draw.distinct(3, -4, 8), draw.distinct(5, -3, 12)
    before, after = [v[0], v[1], v[3]], [v[1], v[2], v[4]]
    deltas = [r[t] + gamma * after[t] - before[t] for t in range(3)]
    decay, terminal = gamma * lam, [deltas[0], r[1] - v[1]]
    truncated, terminated = discounted(deltas[:2], decay), discounted(terminal, decay)
    rows = [["$r_t$", *r], ["$V(s_t)$", *before], ["$V(s'_t)$", *after]]
    statement = rf"""
        A rollout has three steps. An episode ends with the step at $t = 1$, so $s_2$ is the
        first state of a new one. In the table, $s'_t$ is the state that step $t$ led to,
        before any reset. Use generalised advantage estimation (GAE), with
        $\gamma = {num(gamma)}$ and $\lambda = {num(lam)}$.

        {table(["Step $t$", 0, 1, 2], *rows)}
        """
    a = Part(
        r"What is $\hat{A}_0$, if the episode was truncated by a time limit?",
        truncated,
        rf"""First, $\delta_0 = {series([r[0], v[1]], gamma)} - {par(v[0])}
        {equals(deltas[0])}$. A truncated step still bootstraps, so
        $\delta_1 = {series([r[1], v[2]], gamma)} - {par(v[1])} {equals(deltas[1])}$. The sum
        stops there: $\hat{{A}}_0 = {series(deltas[:2], decay)} {equals(truncated)}$.""",
        {
            said.TRUNCATION: terminated,
            NEXT_EPISODE: discounted(deltas, decay),
            "The target bootstrapped from the first state of the new episode.": (
                terminated + decay * gamma * v[3]
            ),
            LAMBDA_ONLY: discounted(deltas[:2], lam),
        },
    )
    b = Part(
        r"What is $\hat{A}_0$, if the episode reached a terminal state instead?",
        terminated,
        rf"""Now $\delta_1 = {num(r[1])} - {par(v[1])} {equals(terminal[1])}$, so
        $\hat{{A}}_0 = {series(terminal, decay)} {equals(terminated)}$.""",
        {
            said.TERMINAL_BOOTSTRAP: truncated,
            NEXT_EPISODE: discounted([*terminal, deltas[2]], decay),
            LAMBDA_ONLY: discounted(terminal, lam),
        },
    )
    return Variant(statement, [a, b])


def weighted_estimates(draw: Draw) -> Variant:
    gamma, lam = draw.among(0.4, 0.5, 0.8), draw.among(0.2, 0.4, 0.6, 0.7, 0.8, 0.9)
    estimates = draw.distinct(3, -6, 9)
    difference = estimates[1] - estimates[0]
    weights = [1 - lam, (1 - lam) * lam, lam**2]
    mixed, decay = dot(weights, estimates), gamma * lam
    statement = rf"""
        An episode terminates after its third step. The table gives the n-step advantage
        estimates for its first step, which were computed with $\gamma = {num(gamma)}$.

        {table(["$n$", 1, 2, 3], [N_STEP, *estimates])}
        """
    a = Part(
        r"What is $\delta_1$, the TD error of the second step?",
        difference / gamma,
        rf"""An n-step estimate is a discounted sum of $n$ TD errors, so
        $\hat{{A}}^{{(2)}}_0 - \hat{{A}}^{{(1)}}_0 = \gamma\, \delta_1$. Therefore
        $\delta_1 = {num(difference)} / {num(gamma)} {equals(difference / gamma)}$.""",
        {
            said.NO_DISCOUNT: difference,
            "The difference was multiplied by γ instead of being divided by it.": (
                difference * gamma
            ),
        },
    )
    b = Part(
        rf"What is the generalised advantage estimate $\hat{{A}}_0$, with "
        rf"$\lambda = {num(lam)}$?",
        mixed,
        rf"""The n-step estimate has the weight $(1 - \lambda)\, \lambda^{{n-1}}$. Every
        estimate of three steps or more is the same, and together they have the weight
        $\lambda^2$. So $\hat{{A}}_0 = {products(weights, estimates)} {equals(mixed)}$.""",
        {
            "The longest estimate takes all the remaining weight, so that the weights sum to "
            "one.": (1 - lam) * discounted(estimates, lam),
            "The n-step estimates were summed as if they were TD errors.": (
                discounted(estimates, decay)
            ),
            "The estimates already contain γ, so their weights depend on λ alone.": (
                dot([1 - decay, (1 - decay) * decay, decay**2], estimates)
            ),
        },
    )
    return Variant(statement, [a, b])


def surrogate_and_kl(draw: Draw) -> Variant:
    old, new, q = draw.distribution(3), draw.distribution(3), draw.distinct(3, -5, 10)
    value = dot(old, q)
    advantages = [each - value for each in q]
    ratios = [after / before for before, after in zip(old, new, strict=True)]
    gain, logs = dot(new, advantages), [log(ratio) for ratio in ratios]
    kl = -dot(old, logs)
    terms = " + ".join(
        rf"{num(a)} \log ({num(a)} / {num(b)})" for a, b in zip(old, new, strict=True)
    )
    rows = [[r"Old policy, $\pi$", *old], [r"New policy, $\pi'$", *new], [r"$Q^\pi$", *q]]
    statement = rf"""
        Every episode of a task has one step, in the same state. TRPO collects its data with
        the old policy, and considers changing to the new one. Logarithms are natural.

        {table(ACTIONS, *rows)}
        """
    a = Part(
        r"""What is the surrogate objective? It is the expectation, under the old policy, of the
        probability ratio times the advantage $A^\pi$.""",
        gain,
        rf"""The old policy's value is $V^\pi = {products(old, q)} {equals(value)}$, so the
        advantages are ${listed(advantages)}$. The ratio turns the old probabilities into the
        new ones, which gives ${products(new, advantages)} {equals(gain)}$.""",
        {
            "The action values were used instead of the advantages.": dot(new, q),
            "The actions were not weighted by the old policy's probabilities.": (
                dot(ratios, advantages) / 3
            ),
        },
    )
    b = Part(
        r"What is $D_{\mathrm{KL}}(\pi \,\Vert\, \pi')$?",
        kl,
        rf"The expectation is under the old policy: ${terms} {equals(kl)}$.",
        {
            "The two policies were exchanged. The divergence is not symmetric.": dot(new, logs),
            "The ratio is upside down. A KL divergence is never negative.": -kl,
            said.BASE_TEN: kl / log(10),
            said.BASE_TWO: kl / log(2),
        },
    )
    return Variant(statement, [a, b])


def natural_step(draw: Draw) -> Variant:
    (f1, f2), cross = draw.distinct(2, 1, 5), draw.whole(-2, 2)
    g, limit = draw.distinct(2, -6, 6), draw.among(0.05, 0.1, 0.2, 0.5)
    determinant = f1 * f2 - cross**2
    require(determinant in (1, 2, 4, 5, 8))
    x = [(f2 * g[0] - cross * g[1]) / determinant, (f1 * g[1] - cross * g[0]) / determinant]
    curvature = dot(x, g)
    scale = sqrt(2 * limit / curvature)
    step = scale * x[0]
    statement = rf"""
        A policy has two parameters. Its policy gradient $g$ and its Fisher information matrix
        $F$ are given below, and TRPO's limit on the KL divergence is $\delta = {num(limit)}$.
        There is no damping.

        $$g = \begin{{bmatrix}} {num(g[0])} \\ {num(g[1])} \end{{bmatrix}}, \qquad
        F = \begin{{bmatrix}} {num(f1)} & {num(cross)} \\ {num(cross)} & {num(f2)}
        \end{{bmatrix}}$$
        """
    a = Part(
        "What is the first component of the natural gradient?",
        x[0],
        rf"The natural gradient solves $F x = g$, which gives $x = ({listed(x)})$.",
        {
            "The gradient was multiplied by F instead of its inverse.": dot([f1, cross], g),
            "The off-diagonal entries of F were ignored.": g[0] / f1,
        },
    )
    b = Part(
        r"""TRPO scales the natural gradient to a step $\Delta$, at which the second-order
        approximation of the KL divergence equals $\delta$. What is the first component of
        $\Delta$, before any line search?""",
        step,
        rf"""The approximation is $\frac{{1}}{{2}} \Delta^\top F \Delta$, and
        $x^\top F x = x^\top g {equals(curvature)}$. So $x$ is multiplied by
        $\sqrt{{2 \times {num(limit)} / {num(curvature)}}} {equals(scale)}$, and
        $\Delta_1 {equals(step)}$.""",
        {
            "The approximation of the KL divergence has a factor of one half.": step / sqrt(2),
            "The divergence is quadratic in the step, so the scale needs a square root.": (
                step * scale
            ),
            "The step's size was measured without F.": x[0] * sqrt(2 * limit / dot(x, x)),
        },
    )
    return Variant(statement, [a, b])


def _ppo_batch(draw: Draw) -> tuple[Fraction, list[Fraction], list[Fraction], str]:
    """The clip range, the ratios, the advantages and their table.

    One sample is clipped, one is outside the range and is not clipped, and one is inside.
    """
    epsilon = draw.among(0.15, 0.2, 0.25, 0.3)
    outside = [draw.among(0.4, 0.5, 0.6, 1.4, 1.5, 1.6) for _ in range(2)]
    sizes = draw.distinct(3, 1, 8)
    samples = [
        (outside[0], sizes[0] if outside[0] > 1 else -sizes[0]),
        (outside[1], -sizes[1] if outside[1] > 1 else sizes[1]),
        (draw.among(0.9, 1.1), draw.among(-1, 1) * sizes[2]),
    ]
    shuffled = [samples.pop(draw.index(len(samples))) for _ in range(3)]
    ratios, advantages = ([sample[k] for sample in shuffled] for k in (0, 1))
    old = [draw.among(0.1, 0.2, 0.4, 0.5) for _ in ratios]
    new = [before * ratio for before, ratio in zip(old, ratios, strict=True)]
    rows = [[OLD, *old], [NEW, *new], [ADVANTAGE, *advantages]]
    return epsilon, ratios, advantages, table(["Sample $t$", 1, 2, 3], *rows)


def _clipped_terms(
    ratios: Sequence[Fraction], advantages: Sequence[Fraction], epsilon: Fraction
) -> list[Fraction]:
    pairs = zip(ratios, advantages, strict=True)
    return [min(r * a, clip(r, 1 - epsilon, 1 + epsilon) * a) for r, a in pairs]


def clipped_objective(draw: Draw) -> Variant:
    epsilon, ratios, advantages, samples = _ppo_batch(draw)
    bounded = [clip(ratio, 1 - epsilon, 1 + epsilon) for ratio in ratios]
    terms = _clipped_terms(ratios, advantages, epsilon)
    plain, clipped = dot(ratios, advantages) / 3, mean(terms)
    minima = [
        rf"$\min({listed([ratio * a, limited * a])}) {equals(term)}$"
        for ratio, limited, a, term in zip(ratios, bounded, advantages, terms, strict=True)
    ]
    no_minimum = dot(bounded, advantages) / 3
    early_minimum = dot(map(min, ratios, bounded), advantages) / 3
    mistakes = {NOT_PESSIMISTIC: no_minimum, UNCLIPPED: plain, said.SUMMED: 3 * clipped}
    if early_minimum != no_minimum:  # where they agree, the first sentence explains both
        mistakes["The minimum was taken before multiplying by the advantage."] = early_minimum
    statement = rf"""
        PPO evaluates a minibatch of three samples, with the clip range
        $\epsilon = {num(epsilon)}$. Both objectives below are means over the minibatch, and
        are to be maximised. Use the advantages as they are, without normalising them.

        {samples}
        """
    a = Part(
        r"What is the surrogate objective without clipping, $\mathcal{L}(\theta)$?",
        plain,
        rf"""The probability ratios are ${listed(ratios)}$. So
        $\mathcal{{L}} = ({products(ratios, advantages)}) / 3 {equals(plain)}$.""",
        {
            "The ratio is the new probability divided by the old one.": (
                dot([1 / ratio for ratio in ratios], advantages) / 3
            ),
            said.SUMMED: 3 * plain,
        },
    )
    b = Part(
        r"What is the clipped surrogate objective, $\mathcal{L}^{\text{CLIP}}(\theta)$?",
        clipped,
        rf"""The clipped ratios are ${listed(bounded)}$. Each sample contributes the smaller of
        its unclipped and clipped terms: {", ".join(minima)}. Their mean is
        $({added(terms)}) / 3 {equals(clipped)}$.""",
        mistakes,
    )
    return Variant(statement, [a, b])


def clipped_gradient(draw: Draw) -> Variant:
    epsilon, ratios, advantages, samples = _ppo_batch(draw)
    scores, terms = draw.distinct(3, -4, 4), _clipped_terms(ratios, advantages, epsilon)
    gradients = [ratios[t] * advantages[t] * scores[t] for t in range(3)]
    flat = next(t for t in range(3) if terms[t] != ratios[t] * advantages[t])
    inside = next(t for t in range(3) if abs(ratios[t] - 1) < epsilon)
    active = [t for t in range(3) if t != flat]
    plain, clipped = mean(gradients), total(gradients[t] for t in active) / 3
    no_ratio = "The derivative of the ratio is the ratio times that of the log-probability."
    score_row = row([r"$d \log \pi_\theta(a_t \mid s_t) / d\theta$", *scores])
    statement = rf"""
        A policy has one parameter, $\theta$. PPO is part of the way through an update, and
        draws the minibatch below. The clip range is $\epsilon = {num(epsilon)}$. Both
        objectives are means over the minibatch, and are to be maximised. Use the advantages as
        they are, without normalising them.

        {samples}
        {score_row}
        """
    a = Part(
        r"What is $d\mathcal{L} / d\theta$, for the surrogate objective without clipping?",
        plain,
        rf"""The ratios are ${listed(ratios)}$. A sample contributes
        $r_t(\theta)\, \hat{{A}}_t$ times the derivative of its log-probability, so the mean is
        $({added(gradients)}) / 3 {equals(plain)}$.""",
        {no_ratio: dot(advantages, scores) / 3, said.SUMMED: 3 * plain},
    )
    b = Part(
        r"What is $d\mathcal{L}^{\text{CLIP}} / d\theta$, for the clipped objective?",
        clipped,
        rf"""Only sample {flat + 1} has left the clip range in the direction that its advantage
        favours. Its term is constant, so its derivative is zero. That leaves
        $({added([gradients[t] for t in active])}) / 3 {equals(clipped)}$.""",
        {
            "A sample outside the clip range keeps its gradient if its ratio has moved against "
            "its advantage.": gradients[inside] / 3,
            "A clipped term is constant, so its derivative is zero.": dot(terms, scores) / 3,
            UNCLIPPED: plain,
            "The clipped sample still counts in the size of the minibatch.": clipped * 3 / 2,
            no_ratio: total(advantages[t] * scores[t] for t in active) / 3,
        },
    )
    return Variant(statement, [a, b])


PROBLEMS = (
    Problem("reinforce.softmax_step", "Updating a softmax policy", 4, softmax_step),
    Problem("reinforce.gaussian_scores", "A Gaussian policy's gradient", 4, gaussian_scores),
    Problem("reinforce.baseline_variance", "The effect of a baseline", 4, baseline_variance),
    Problem("a2c.rollout_advantages", "Advantages in a rollout", 4, rollout_advantages),
    Problem("a2c.three_losses", "The loss of A2C", 4, three_losses),
    Problem("gae.advantages_by_hand", "GAE and the λ-return", 6, advantages_by_hand),
    Problem("gae.episode_boundary", "GAE at the end of an episode", 4, episode_boundary),
    Problem("gae.weighted_estimates", "GAE from n-step estimates", 4, weighted_estimates),
    Problem("trpo.surrogate_and_kl", "The surrogate and its constraint", 4, surrogate_and_kl),
    Problem("trpo.natural_step", "A natural gradient step", 4, natural_step),
    Problem("ppo.clipped_objective", "The clipped objective", 4, clipped_objective),
    Problem("ppo.clipped_gradient", "The clipped objective's gradient", 4, clipped_gradient),
)
