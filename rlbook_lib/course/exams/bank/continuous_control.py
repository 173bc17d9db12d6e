"""Problems on DDPG, TD3 and SAC."""

from fractions import Fraction
from itertools import product

from rlbook_lib.course.exams.arithmetic import clip, dot, exp, log, mean, total
from rlbook_lib.course.exams.bank import _feedback as said
from rlbook_lib.course.exams.drawing import Draw, require
from rlbook_lib.course.exams.problem import Part, Problem, Variant
from rlbook_lib.course.exams.typesetting import (
    added,
    equals,
    listed,
    num,
    par,
    series,
    signed,
    table,
)

PI = Fraction("3.14159265358979323846")
NOT_MINIMUM = "The two critics were averaged, instead of taking the lower one."
MAXIMUM = "The higher critic was used instead of the lower one."


def actor_step(draw: Draw) -> Variant:
    theta, state, stored = draw.whole(-4, 4) / 2, draw.among(-3, -2, 2, 3), draw.whole(-3, 3)
    k, c, alpha = draw.whole(2, 5), draw.among(0.5, 1.5, 2), draw.among(0.01, 0.02, 0.05)
    action = theta * state
    slope, at_stored = (k * state - 2 * c * a for a in (action, stored))
    new = theta + alpha * slope * state
    stale = "The critic is differentiated at the actor's own action, and not at the stored one."
    statement = rf"""
        DDPG has the actor $\mu_\theta(s) = \theta s$, with $\theta = {num(theta)}$, and the
        critic $Q_\phi(s, a) = {num(k)}\, s a - {num(c)}\, a^2$. Actions are unbounded. A
        minibatch holds one transition, whose state is $s = {num(state)}$ and whose stored
        action is $a = {num(stored)}$. The actor makes one plain gradient step, with the
        learning rate $\alpha = {num(alpha)}$.
        """
    a = Part(
        r"What value of $\nabla_a Q_\phi$ does the actor's update use?",
        slope,
        rf"""It is evaluated at the actor's action, $\mu_\theta(s) = {num(action)}$. There
        $\nabla_a Q_\phi = {num(k)} \times {par(state)} - 2 \times {num(c)} \times
        {par(action)} {equals(slope)}$.""",
        {
            stale: at_stored,
            "This is the critic's value, and not its gradient.": (
                (k * state - c * action) * action
            ),
        },
    )
    b = Part(
        r"What is $\theta$ after the step?",
        new,
        rf"""The chain rule multiplies by $\nabla_\theta \mu_\theta(s) = s$, and the actor
        ascends: $\theta \leftarrow {num(theta)} + {num(alpha)} \times {par(state)} \times
        {par(slope)} {equals(new)}$.""",
        {
            stale: theta + alpha * at_stored * state,
            said.DESCENT: 2 * theta - new,
            "The chain rule's factor for the actor was left out.": theta + alpha * slope,
        },
    )
    return Variant(statement, [a, b])


def critic_target(draw: Draw) -> Variant:
    gamma, tau = draw.discount(), draw.among(0.05, 0.1, 0.2)
    theta, slow_theta = (value / 2 for value in draw.distinct(2, -4, 4))
    phi, slow_phi = draw.distinct(2, -4, 6)
    reward, state = draw.whole(-4, 6), draw.whole(-3, 3)

    def target(actor: Fraction, critic: Fraction) -> Fraction:
        return reward + gamma * (state + critic * actor * state)

    y, action = target(slow_theta, slow_phi), slow_theta * state
    ahead, moved = state + slow_phi * action, (1 - tau) * slow_phi + tau * phi
    weights = table(
        ["Network", "Online", "Target"],
        [r"Actor, $\theta$", theta, slow_theta],
        [r"Critic, $\phi$", phi, slow_phi],
    )
    statement = rf"""
        DDPG has the actor $\mu_\theta(s) = \theta s$ and the critic
        $Q_\phi(s, a) = s + \phi a$, with the weights in the table. Actions are unbounded. A
        transition has the reward $r = {num(reward)}$, and leads to $s' = {num(state)}$, which
        is not terminal. The discount factor is $\gamma = {num(gamma)}$.

        {weights}
        """
    a = Part(
        "What is the critic's TD target?",
        y,
        rf"""The target actor chooses $a' = {num(slow_theta)} \times {par(state)}
        {equals(action)}$, which the target critic values at
        ${series([state, action], slow_phi)} {equals(ahead)}$. So
        $y = {series([reward, ahead], gamma)} {equals(y)}$.""",
        {
            "The next action comes from the target actor.": target(theta, slow_phi),
            "The next action is evaluated by the target critic.": target(slow_theta, phi),
            said.ONLINE_TARGET: target(theta, phi),
        },
    )
    b = Part(
        rf"""The online weights stay as they are, and the target networks get one soft update
        at the rate $\tau = {num(tau)}$. What is the target critic's weight afterwards?""",
        moved,
        rf"""It moves a fraction $\tau$ of the way towards the online weight:
        $\phi^- \leftarrow {num(1 - tau)} \times {par(slow_phi)} + {num(tau)} \times {par(phi)}
        {equals(moved)}$.""",
        {
            "τ is the weight of the online network, and not of the target network.": (
                phi + tau * (slow_phi - phi)
            ),
            "The old target weight was not multiplied by 1 − τ.": slow_phi + tau * phi,
        },
    )
    return Variant(statement, [a, b])


def smoothed_target(draw: Draw) -> Variant:
    gamma, reward, mu = draw.discount(), draw.whole(-4, 6), draw.whole(-19, 19) / 20
    sigma, c = draw.among(0.2, 0.3, 0.4), draw.among(0.3, 0.4, 0.5)
    xi = draw.among(-3, -2.5, -2, -1.5, 1.5, 2, 2.5, 3)
    offsets, slopes = draw.distinct(2, 1, 9), draw.distinct(2, 2, 8)
    slopes[1] *= -1
    noise = clip(sigma * xi, -c, c)
    action = clip(mu + noise, -1, 1)

    def critics(a: Fraction) -> list[Fraction]:
        return [offset + slope * a for offset, slope in zip(offsets, slopes, strict=True)]

    q, unclipped = critics(action), clip(mu + sigma * xi, -1, 1)
    y = reward + gamma * min(q)
    no_clip = "The noise was not clipped before it was added to the action."
    statement = rf"""
        TD3 computes the target of a transition with the reward $r = {num(reward)}$, whose next
        state $s'$ is not terminal. Actions lie between $-1$ and $1$, and the target actor
        gives $\mu_{{\theta^-}}(s') = {num(mu)}$. The smoothing noise has the standard deviation
        $\tilde{{\sigma}} = {num(sigma)}$ and the bound $c = {num(c)}$, and the standard normal
        sample is $\xi = {num(xi)}$. The discount factor is $\gamma = {num(gamma)}$. In $s'$,
        the two target critics are ${num(offsets[0])} {signed(slopes[0])}\, a$ and
        ${num(offsets[1])} {signed(slopes[1])}\, a$, as functions of the action $a$.
        """
    a = Part(
        r"At which action $\tilde{a}$ are the target critics evaluated?",
        action,
        rf"""The noise ${num(sigma)} \times {par(xi)} {equals(sigma * xi)}$ is clipped to
        ${num(noise)}$. So $\tilde{{a}} = {added([mu, noise])} {equals(action)}$, which is
        within the bounds of the action.""",
        {
            no_clip: unclipped,
            "The sample is scaled first, and clipped afterwards.": mu + sigma * clip(xi, -c, c),
        },
    )
    b = Part(
        "What is the TD target?",
        y,
        rf"""The critics give ${num(q[0])}$ and ${num(q[1])}$, and TD3 takes the lower:
        $y = {series([reward, min(q)], gamma)} {equals(y)}$.""",
        {
            no_clip: reward + gamma * min(critics(unclipped)),
            "The smoothing noise was left out.": reward + gamma * min(critics(mu)),
            NOT_MINIMUM: reward + gamma * mean(q),
            MAXIMUM: reward + gamma * max(q),
        },
    )
    return Variant(statement, [a, b])


def bias_of_minimum(draw: Draw) -> Variant:
    gamma = draw.among(0.6, 0.7, 0.75, 0.8, 0.9)
    highs, lows = draw.distinct(2, 1, 9), draw.distinct(2, -7, -1)
    first, second = zip(highs, lows, strict=True)
    pairs = list(product(first, second))
    minima = [min(pair) for pair in pairs]
    bias = mean(minima)
    settled = gamma * bias / (1 - gamma)
    rows = [["First critic", *first], ["Second critic", *second]]
    statement = rf"""
        TD3's two target critics estimate the same action value. Each has one of the two errors
        in its row of the table, with equal probability, and independently of the other critic.
        An error is the estimate minus the true value.

        {table(["Error", "Either", "Or"], *rows)}
        """
    a = Part(
        "What is the mean error of the value that clipped double Q-learning takes from them?",
        bias,
        rf"""It takes the lower estimate. The equally likely pairs of errors are
        {", ".join(f"$({listed(pair)})$" for pair in pairs)}. The mean of their minima is
        $({added(minima)}) / 4 {equals(bias)}$.""",
        {
            "The mean of a minimum is not the minimum of the means.": (
                min(mean(first), mean(second))
            ),
            NOT_MINIMUM: mean([*first, *second]),
            MAXIMUM: mean([max(pair) for pair in pairs]),
        },
    )
    b = Part(
        rf"""Suppose that every backup adds this mean error to the next state's value, on top of
        the error that has built up so far. Episodes never terminate, and
        $\gamma = {num(gamma)}$. At what error do the action values settle?""",
        settled,
        rf"""With the mean error $b$, a backup turns an error $x$ into $\gamma\, (x + b)$. The
        fixed point is $x = \gamma b / (1 - \gamma) = {num(gamma * bias)} / {num(1 - gamma)}
        {equals(settled)}$.""",
        {
            "This is the error after only one backup.": gamma * bias,
            "The new error is in the next state's value, so it is discounted too.": (
                bias / (1 - gamma)
            ),
        },
    )
    return Variant(statement, [a, b])


def soft_target(draw: Draw) -> Variant:
    gamma, alpha, reward = draw.discount(), draw.among(0.1, 0.2, 0.4, 0.5), draw.whole(-4, 6)
    now, later = (value / 2 for value in draw.distinct(2, -6, 2))
    here, there = draw.distinct(4, -3, 12), draw.distinct(4, -3, 12)
    soft = min(there[2:]) - alpha * later
    y, loss = reward + gamma * soft, alpha * now - min(here[:2])
    wrong_sign = "The entropy term has the wrong sign."
    no_entropy = "The entropy term was left out."
    samples = table(
        ["State and action", r"$s$, $\tilde{a}$", "$s'$, $a'$"],
        [r"Log-density, $\log \pi_\theta$", now, later],
        ["First critic", here[0], there[0]],
        ["Second critic", here[1], there[1]],
        ["First target critic", here[2], there[2]],
        ["Second target critic", here[3], there[3]],
    )
    statement = rf"""
        SAC learns from one transition, from $s$ to $s'$, with the reward $r = {num(reward)}$.
        The state $s'$ is not terminal. The current policy samples a new action in each state,
        $\tilde{{a}}$ in $s$ and $a'$ in $s'$. The temperature is $\alpha = {num(alpha)}$, and
        $\gamma = {num(gamma)}$.

        {samples}
        """
    a = Part(
        "What is the critics' TD target?",
        y,
        rf"""The soft value of $s'$ uses the lower target critic, and is
        ${num(min(there[2:]))} - {num(alpha)} \times {par(later)} {equals(soft)}$. So
        $y = {series([reward, soft], gamma)} {equals(y)}$.""",
        {
            wrong_sign: y + 2 * gamma * alpha * later,
            no_entropy: reward + gamma * min(there[2:]),
            "The next state's entropy term is discounted too.": y - (1 - gamma) * alpha * later,
            said.ONLINE_TARGET: reward + gamma * (min(there[:2]) - alpha * later),
            NOT_MINIMUM: reward + gamma * (mean(there[2:]) - alpha * later),
        },
    )
    b = Part(
        """What is the actor's loss on this sample? The loss is minimised, and is in the same
        units as the action values.""",
        loss,
        rf"""It is $\alpha \log \pi_\theta(\tilde{{a}} \mid s)$ minus the lower online critic:
        ${num(alpha)} \times {par(now)} - {par(min(here[:2]))} {equals(loss)}$.""",
        {
            "This is the objective. The loss is its negative.": -loss,
            wrong_sign: loss - 2 * alpha * now,
            no_entropy: -min(here[:2]),
            "The actor's loss uses the online critics.": alpha * now - min(here[2:]),
        },
    )
    return Variant(statement, [a, b])


def boltzmann_policy(draw: Draw) -> Variant:
    alpha, action = draw.among(0.4, 0.5, 2, 4), draw.index(3)
    q = [alpha * value / 2 for value in draw.distinct(3, -3, 7)]
    weights, unscaled = [exp(value / alpha) for value in q], [exp(value) for value in q]
    policy = [weight / total(weights) for weight in weights]
    value = alpha * log(total(weights))
    no_temperature = "The action values were not divided by the temperature."
    statement = rf"""
        A state has three actions, with the soft action values in the table. The policy in this
        state maximises the expected action value plus $\alpha$ times its entropy, where the
        temperature is $\alpha = {num(alpha)}$. Logarithms are natural.

        {table(["Action", "$a_1$", "$a_2$", "$a_3$"], ["$Q(s, a)$", *q])}
        """
    a = Part(
        f"With what probability does it take $a_{action + 1}$?",
        policy[action],
        rf"""It is the Boltzmann policy. The weights $\exp(Q / \alpha)$ are
        ${listed(weights)}$, and their sum is $Z {equals(total(weights))}$. So the probability
        is ${num(weights[action])} / {num(total(weights))} {equals(policy[action])}$.""",
        {no_temperature: unscaled[action] / total(unscaled)},
        is_probability=True,
    )
    b = Part(
        "What is the soft value $V(s)$ under this policy?",
        value,
        rf"$V(s) = \alpha \log Z = {num(alpha)} \log {num(total(weights))} {equals(value)}$.",
        {
            "The soft value includes the entropy bonus.": dot(policy, q),
            "The logarithm was not multiplied by the temperature.": value / alpha,
            no_temperature: log(total(unscaled)),
            said.BASE_TEN: value / log(10),
        },
    )
    return Variant(statement, [a, b])


def squashed_density(draw: Draw) -> Variant:
    mu, sigma = draw.tenths(-15, 15), draw.tenths(2, 8)
    xi = draw.among(-2, -1.5, -1, -0.5, 0.5, 1, 1.5, 2)
    u = mu + sigma * xi
    require(Fraction(1, 2) <= abs(u) <= Fraction(3, 2))

    def tanh(x: Fraction) -> Fraction:
        return 1 - 2 / (exp(2 * x) + 1)

    action = tanh(u)
    gaussian = -(xi**2) / 2 - log(sigma) - log(2 * PI) / 2
    correction = log(1 - action**2)
    statement = rf"""
        In some state, SAC's actor outputs the mean $\mu = {num(mu)}$ and the standard deviation
        $\sigma = {num(sigma)}$, for an action with one dimension. It samples by
        reparameterisation, with the standard normal sample $\xi = {num(xi)}$, and squashes the
        result with $\tanh$. Logarithms are natural. You may use
        $\tanh u = (e^{{2u}} - 1) / (e^{{2u}} + 1)$.
        """
    a = Part(
        "What is the action $a$?",
        action,
        rf"$u = {series([mu, xi], sigma)} {equals(u)}$, so $a = \tanh u {equals(action)}$.",
        {
            "This is the sample before it is squashed.": u,
            "The noise is added before squashing, and not after.": tanh(mu) + sigma * xi,
            "The noise is multiplied by σ, and not by the variance.": tanh(mu + sigma**2 * xi),
        },
    )
    b = Part(
        r"What is the log-density of that action, $\log \pi(a \mid s)$?",
        gaussian - correction,
        rf"""The Gaussian log-density of $u$ is
        $-{par(xi)}^2 / 2 - \log {num(sigma)} - \frac{{1}}{{2}} \log 2\pi {equals(gaussian)}$.
        The change of variables subtracts $\log (1 - a^2) {equals(correction)}$, so
        $\log \pi(a \mid s) {equals(gaussian - correction)}$.""",
        {
            "The correction for the change of variables was left out.": gaussian,
            "The correction for the change of variables has the wrong sign.": (
                gaussian + correction
            ),
            "The Gaussian's term −log σ was left out.": gaussian - correction + log(sigma),
        },
    )
    return Variant(statement, [a, b])


PROBLEMS = (
    Problem("ddpg.actor_step", "A deterministic policy gradient", 4, actor_step),
    Problem("ddpg.critic_target", "The target networks of DDPG", 4, critic_target),
    Problem("td3.smoothed_target", "The target of TD3", 4, smoothed_target),
    Problem("td3.bias_of_minimum", "The bias of two critics", 4, bias_of_minimum),
    Problem("sac.soft_target", "The critics and the actor of SAC", 4, soft_target),
    Problem("sac.boltzmann_policy", "A maximum entropy policy", 4, boltzmann_policy),
    Problem("sac.squashed_density", "A squashed Gaussian", 4, squashed_density),
)
