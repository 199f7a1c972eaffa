"""Known mistakes of problem set 6. A student whose code behaves alike reads the docstring."""

import numpy as np
from harbour import PRIZES, end_states, next_states, progress_bonus, ship_distances, start_state
from slippery import episode_return, find_loop, slippery_transitions, value_iteration


def _model(grid, outcomes, overwrite=False, ends="TK~"):
    onward = next_states(grid)
    P = np.zeros((len(onward), 5, len(onward)))
    for s, cell in enumerate("".join(grid)):
        for a in range(5):
            for move, chance in outcomes(a):
                t = s if cell in ends else onward[s, move]
                P[s, a, t] = chance + (0 if overwrite and cell not in ends else P[s, a, t])
    return P


def _slips(noise, count=4, side=0.5):
    def outcomes(a):
        sides = [((a + turn) % count, side * noise) for turn in (1, -1)]
        return [(a, 1 - noise), *sides] if a < count else [(a, 1)]

    return outcomes


def slippery_transitions__overwrites_chances(grid, noise):
    """In a corner, two outcomes land in the same cell. Add their chances with +=, not with =."""
    return _model(grid, _slips(noise), overwrite=True)


def slippery_transitions__ends_can_be_left(grid, noise):
    """Your robot can leave an end state. There, every action stays in place with chance 1."""
    return _model(grid, _slips(noise), ends="")


def slippery_transitions__only_the_ship_ends(grid, noise):
    """The kiosk and the water end the episode too. `end_states(grid)` marks them all."""
    return _model(grid, _slips(noise), ends="T")


def slippery_transitions__whole_noise_to_each_side(grid, noise):
    """Your rows sum to more than 1. The two sides share the noise: each gets noise / 2."""
    return _model(grid, _slips(noise, side=1))


def slippery_transitions__turns_through_stay(grid, noise):
    """Only the first four actions are directions. Turn with % 4, and treat "stay" by itself."""
    return _model(grid, _slips(noise, count=5))


def slippery_transitions__stay_slips(grid, noise):
    """Your robot slips when it stays. Only the four moves can slip."""
    return _model(grid, lambda a: [(a, 1 - noise), *(((a + it) % 4, noise / 2) for it in (1, -1))])


def _arrival(grid, prizes, other=0):
    return np.array([prizes.get(cell, other) for cell in "".join(grid)], dtype=float)


def _on_ice(grid, R):
    return R * ~end_states(grid)[:, None]


def slippery_rewards__ends_keep_paying(grid, P, prizes, step):
    """An end state pays again at every step. The prize is paid once: set its rewards to 0."""
    return step + P @ _arrival(grid, prizes)


def slippery_rewards__step_paid_after_the_end(grid, P, prizes, step):
    """Your end states still pay `step`. After the episode has ended, nothing is paid."""
    return step + _on_ice(grid, P @ _arrival(grid, prizes))


def slippery_rewards__prize_replaces_step(grid, P, prizes, step):
    """The step that ends the episode pays `step` too. Add the prize to it."""
    return _on_ice(grid, P @ _arrival(grid, prizes, step))


def slippery_rewards__ignores_slips(grid, P, prizes, step):
    """That is the prize where the robot wants to go. Weight each prize by its chance in P."""
    return _on_ice(grid, step + _arrival(grid, prizes)[next_states(grid)])


def slippery_rewards__fixed_prizes(grid, P, prizes, step):
    """Those are the harbour's usual prizes. Use the argument `prizes`."""
    return _on_ice(grid, step + P @ _arrival(grid, PRIZES))


def value_iteration__gamma_not_passed(P, R, gamma, tol):
    """Those are the values for gamma = 0.9. Pass on the gamma that you are given."""
    return value_iteration(P, R, 0.9, tol)


def value_iteration__action_numbers(P, R, gamma, tol):
    """A policy is a table of chances, of shape (S, A), and not a list of action numbers."""
    v, policy = value_iteration(P, R, gamma, tol)
    return v, policy.argmax(axis=1)


def evaluate_policy__transposed(P, R, policy, gamma):
    """Rows and columns of P_pi are swapped. Row s holds where you go from s."""
    backwards = np.einsum("sa,sat->ts", policy, P)
    return np.linalg.solve(np.eye(len(P)) - gamma * backwards, np.sum(R * policy, axis=1))


def _walk(P, policy, start, ends, steps, seed):
    rng, states = np.random.default_rng(seed), [start]
    for _ in range(steps):
        if ends[states[-1]]:
            break
        states.append(int(rng.choice(len(P), p=policy[states[-1]] @ P[states[-1]])))
    return states


def run_episode__start_left_out(P, policy, start, ends, max_steps, seed):
    """The list should begin with `start`."""
    return _walk(P, policy, start, ends, max_steps, seed)[1:]


def run_episode__never_ends(P, policy, start, ends, max_steps, seed):
    """Your episode goes on after an end state. Stop as soon as `ends[s]` is True."""
    return _walk(P, policy, start, np.zeros_like(ends), max_steps, seed)


def run_episode__likeliest_step(P, policy, start, ends, max_steps, seed):
    """Every step is the same. Draw at random, from one generator that you make before the loop."""
    return _walk(np.eye(len(P))[P.argmax(2)], policy == policy.max(), start, ends, max_steps, seed)


def episode_return__start_is_paid(grid, path, prizes, step, gamma):
    """A path of n states has n - 1 steps. Nothing is paid for being at the start."""
    return step + gamma * episode_return(grid, path, prizes, step, gamma)


def episode_return__first_step_discounted(grid, path, prizes, step, gamma):
    """Every reward is discounted once too often. The first step counts in full."""
    return gamma * episode_return(grid, path, prizes, step, gamma)


def episode_return__prize_replaces_step(grid, path, prizes, step, gamma):
    """The step that ends the episode pays `step` too. Add the prize to it."""
    return episode_return(grid, path, {k: v - step for k, v in prizes.items()}, step, gamma)


def _visits(grid, R, gamma):
    best = value_iteration(slippery_transitions(grid, 0), R, gamma, 1e-6)[1].argmax(axis=1)
    seen = [start_state(grid)]
    while len(set(seen)) == len(seen) and not end_states(grid)[seen[-1]]:
        seen.append(int(next_states(grid)[seen[-1], best[seen[-1]]]))
    return seen


def find_loop__keeps_the_way_there(grid, R, gamma):
    """Your list begins with the way from S to the loop. Keep only the states that repeat."""
    return find_loop(grid, R, gamma) and _visits(grid, R, gamma)[:-1]


def find_loop__closes_the_loop(grid, R, gamma):
    """The first state of your loop is also its last. List each state once."""
    loop = find_loop(grid, R, gamma)
    return loop + loop[:1]


def find_loop__end_state_as_loop(grid, R, gamma):
    """An end state leads to itself, but there the episode is over. Return [] in that case."""
    return find_loop(grid, R, gamma) or _visits(grid, R, gamma)[-1:]


def find_loop__gamma_not_passed(grid, R, gamma):
    """That is what the robot does at gamma = 0.9. Pass on the gamma that you are given."""
    return find_loop(grid, R, 0.9)


def mended_bonus__still_one_way(grid, gamma):
    """This is still the bonus that can be gamed. A step away must pay back a step nearer."""
    return progress_bonus(grid, 1)


def mended_bonus__no_discount(grid, gamma):
    """A robot that pays back later pays less, because of the discount. Put gamma in the bonus."""
    distance = ship_distances(grid)
    return distance[:, None] - distance


def mended_bonus__ends_have_potential(grid, gamma):
    """In an end state the robot cannot pay anything back. Give every end state potential 0."""
    distance = ship_distances(grid)
    return distance[:, None] - gamma * distance


def mended_bonus__leads_away(grid, gamma):
    """Your bonus leads away from the ship. The potential should rise as the distance falls."""
    height = ship_distances(grid) * ~end_states(grid)
    return gamma * height - height[:, None]


def mended_bonus__transposed(grid, gamma):
    """Rows and columns are swapped. Row s is for the state that the step leaves."""
    depth = ship_distances(grid) * ~end_states(grid)
    return depth - gamma * depth[:, None]
