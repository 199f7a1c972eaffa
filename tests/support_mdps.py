"""Small MDPs for property tests. Their numbers are whole or simple, so that ties are common."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays


def tables(*shape):
    return arrays(float, shape, elements=st.integers(-4, 4), fill=st.nothing())


@st.composite
def problems(draw, least_actions=1):
    states, actions = draw(st.integers(1, 3)), draw(st.integers(least_actions, 3))
    weights = np.maximum(draw(tables(states, actions, states)), 0)
    weights += weights.sum(axis=2, keepdims=True) == 0
    gamma = draw(st.sampled_from([0.5, 0.9, 0, 0.99]))
    return weights / weights.sum(axis=2, keepdims=True), draw(tables(states, actions)), gamma
