"""The public checks of problem set 2. Grading uses other inputs."""

import numpy as np
import pytest

from grader.checks import exercise, expect

pytestmark = pytest.mark.copy_arguments

# Two states and two actions.
P = np.array([[[0.75, 0.25], [0.0, 1.0]], [[0.25, 0.75], [1.0, 0.0]]])
R = np.array([[4.0, -8.0], [2.0, 12.0]])
POLICY = np.array([[0.75, 0.25], [0.4, 0.6]])

# Two states and three actions, with arrays of integers.
P_WIDE = np.array([[[1, 0], [0, 1], [0, 1]], [[0, 1], [1, 0], [0, 1]]])
R_WIDE = np.array([[-1, -2, -4], [-3, 0, -6]])
POLICY_WIDE = np.array([[0.5, 0.25, 0.25], [0.0, 0.25, 0.75]])

# At gamma = 0.5, this chain has the values [6, -2].
P_PI = np.array([[0.5, 0.5], [0.25, 0.75]])
R_PI = np.array([5.0, -2.0])

# State 0 moves to state 1, which stays where it is.
ABSORBING = np.array([[0, 1], [0, 1]])


def expect_converged(student, P_pi, r_pi, gamma, tol, values):
    """The stopping rule guarantees tol / (1 - gamma); the extra 1% is room for rounding."""
    v = student.iterate_bellman(P_pi, np.array(r_pi), gamma, tol)
    expect(v, np.array(values, dtype=float), rtol=0, atol=1.01 * tol / (1 - gamma))


@exercise("policy_rewards")
def test_policy_rewards(student):
    """Each action's reward counts as often as the policy takes it."""
    expect(student.policy_rewards(R, POLICY), [1.0, 8.0])


@exercise("policy_rewards")
def test_policy_rewards_of_integers(student):
    """Integer rewards can have a fractional mean."""
    expect(student.policy_rewards(R_WIDE, POLICY_WIDE), [-2.0, -4.5])


@exercise("policy_transitions")
def test_policy_transitions(student):
    """Row s mixes the actions' successors in the policy's proportions."""
    expect(student.policy_transitions(P, POLICY), [[0.5625, 0.4375], [0.7, 0.3]])


@exercise("policy_transitions")
def test_actions_that_share_a_successor(student):
    """The chances of actions that lead to the same state add up."""
    expect(student.policy_transitions(P_WIDE, POLICY_WIDE), [[0.5, 0.5], [0.25, 0.75]])


@exercise("state_backup")
def test_state_backup(student):
    """A backup is the mean reward plus the discounted mean value of the next state."""
    expect(student.state_backup(P, R, POLICY, np.array([16.0, 32.0]), 0.5, 0), 12.5)


@exercise("state_backup")
def test_backup_of_another_state(student):
    """The backup is right for another state, shape and discount."""
    expect(student.state_backup(P_WIDE, R_WIDE, POLICY_WIDE, np.array([-8, 4]), 0.8, 1), -3.7)


@exercise("model_from_joint")
def test_model_from_joint(student):
    """P sums the joint table over rewards, and R is the mean reward."""
    joint = np.array([[[[0.5, 0.1], [0.2, 0.2]]], [[[0.0, 0.2], [0.1, 0.7]]]])
    model = student.model_from_joint(joint, np.array([-1.0, 10.0]))
    expect(model, ([[[0.6, 0.4]], [[0.2, 0.8]]], [[2.3], [8.9]]))


@exercise("model_from_joint")
def test_joint_with_one_state(student):
    """There can be one state, two actions and three rewards."""
    joint = np.array([[[[0.5, 0.25, 0.25]], [[0.0, 0.9, 0.1]]]])
    expect(student.model_from_joint(joint, np.array([0, 1, 4])), ([[[1.0], [1.0]]], [[1.25, 1.3]]))


@exercise("rewards_from_arrivals")
def test_rewards_from_arrivals(student):
    """Each successor's reward counts as often as it is reached."""
    expect(student.rewards_from_arrivals(P, np.array([-2, 8])), [[0.5, 8.0], [5.5, -2.0]])


@exercise("rewards_from_arrivals")
def test_arrivals_of_certain_moves(student):
    """A certain move pays for the state that it ends in."""
    expect(student.rewards_from_arrivals(P_WIDE, np.array([3, -1])), [[3, -1, -1], [-1, 3, -1]])


@exercise("solve_bellman")
def test_solve_bellman(student):
    """The values solve v = r + gamma P v."""
    expect(student.solve_bellman(P_PI, R_PI, 0.5), [6.0, -2.0])


@exercise("solve_bellman")
def test_absorbing_state_keeps_paying(student):
    """A state that is never left pays its reward for ever."""
    expect(student.solve_bellman(ABSORBING, np.array([-1, 1]), 0.6), [0.5, 2.5])


@exercise("gershgorin_discs")
def test_gershgorin_discs(student):
    """Each row of I - gamma P gives a centre and a radius."""
    expect(student.gershgorin_discs(P_PI, 0.8), ([0.6, 0.4], [0.4, 0.2]))


@exercise("gershgorin_discs")
def test_disc_of_an_absorbing_state(student):
    """The disc of a state that is never left is the single point 1 - gamma."""
    expect(student.gershgorin_discs(ABSORBING, 0.6), ([1.0, 0.4], [0.6, 0.0]))


@exercise("bellman_iterates")
def test_bellman_iterates(student):
    """Row 0 is the start, and each later row is one sweep of the row before."""
    iterates = student.bellman_iterates(P_PI, R_PI, 0.5, np.array([8.0, 0.0]), 2)
    expect(iterates, [[8.0, 0.0], [7.0, -1.0], [6.5, -1.5]])


@exercise("bellman_iterates")
def test_iterates_from_integers(student):
    """A start of integers leads to fractions, and with k = 0 it is the only row."""
    r_pi, v0 = np.array([0, 1]), np.array([5, 3])
    expect(student.bellman_iterates(ABSORBING, r_pi, 0.5, v0, 1), [[5.0, 3.0], [1.5, 2.5]])
    expect(student.bellman_iterates(ABSORBING, r_pi, 0.5, v0, 0), [[5.0, 3.0]])


@exercise("error_after")
def test_error_after(student):
    """Each sweep multiplies the error by gamma P."""
    expect(student.error_after(P_PI, 0.5, np.array([64.0, -64.0]), 2), [-4.0, -6.0])


@exercise("error_after")
def test_error_at_the_start(student):
    """The error is delta0 before any sweep, and has changed after one."""
    expect(student.error_after(P_PI, 0.8, np.array([4, -8]), 0), [4.0, -8.0])
    expect(student.error_after(P_PI, 0.8, np.array([4, -8]), 1), [-1.6, -4.0])


@exercise("iterate_bellman")
def test_iterate_bellman(student):
    """The result is within tol / (1 - gamma) of the true values."""
    expect_converged(student, P_PI, [7.0, 0.0], 0.5, 0.001, [10, 2])
    expect_converged(student, ABSORBING, [-1, 1], 0.6, 0.001, [0.5, 2.5])


@exercise("iterate_bellman")
def test_every_value_must_settle(student):
    """The sweeps go on while any one value still moves, up or down."""
    expect_converged(student, np.eye(2), [-1.0, -50.0], 0.5, 0.01, [-2, -100])
    expect_converged(student, np.eye(2), [1.0, -1.0], 0.5, 0.01, [2, -2])
    expect_converged(student, np.eye(4), [50.0, 1.0, 1.0, 1.0], 0.8, 0.01, [250, 5, 5, 5])


@exercise("iterate_bellman")
def test_only_tol_ends_the_loop(student):
    """A tiny `tol` is obeyed, and so is one that takes over a thousand sweeps to meet."""
    expect_converged(student, P_PI, R_PI, 0.5, 1e-12, [6, -2])
    expect_converged(student, ABSORBING, [0.0, 1.0], 0.99, 1e-5, [99, 100])


@exercise("action_values")
def test_action_values(student):
    """An action is worth its reward plus the discounted mean value of the next state."""
    expect(student.action_values(P, R, np.array([16.0, 32.0]), 0.5), [[14.0, 8.0], [16.0, 20.0]])


@exercise("action_values")
def test_action_values_of_integers(student):
    """Integer rewards and values can give fractional action values."""
    q = student.action_values(P_WIDE, R_WIDE, np.array([1, 2]), 0.8)
    expect(q, [[-0.2, -0.4, -2.4], [-1.4, 0.8, -4.4]])


@exercise("state_values")
def test_state_values(student):
    """A state is worth the policy's mean of its action values."""
    expect(student.state_values(np.array([[14.0, 8.0], [16.0, 20.0]]), POLICY), [12.5, 18.4])


@exercise("state_values")
def test_state_values_with_three_actions(student):
    """There is one value for each state, however many actions there are."""
    expect(student.state_values(np.array([[2, 4, 6], [9, 1, 2]]), POLICY_WIDE), [3.5, 1.75])


@exercise("policy_matrix")
def test_policy_matrix(student):
    """Row s holds the policy of s in the columns of s, and zeros elsewhere."""
    expect(student.policy_matrix(POLICY), [[0.75, 0.25, 0, 0], [0, 0, 0.4, 0.6]])


@exercise("policy_matrix")
def test_blocks_of_three_actions(student):
    """Each block is as wide as there are actions."""
    Pi = student.policy_matrix(POLICY_WIDE)
    expect(Pi, [[0.5, 0.25, 0.25, 0, 0, 0], [0, 0, 0, 0, 0.25, 0.75]])


@exercise("solve_action_values")
def test_solve_action_values(student):
    """The action values solve q = r + gamma P Pi q, even for actions never taken."""
    q = student.solve_action_values(P, R, np.array([[0.0, 1.0], [0.0, 1.0]]), 0.5)
    expect(q, [[13 / 3, -8 / 3], [17 / 3, 32 / 3]])


@exercise("solve_action_values")
def test_action_values_of_a_random_policy(student):
    """The action values are right for a policy that mixes three actions."""
    q = student.solve_action_values(P_WIDE, R_WIDE, POLICY_WIDE, 0.8)
    expect(q, [[-14.0, -17.5, -19.5], [-18.5, -13.0, -21.5]])
