"""The loop and the search for edges, against independent references."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sedtool.events.learned import _best_edges
from sedtool.learning.loop import fit


@given(st.lists(st.tuples(st.floats(-3, 3), st.floats(-3, 3)), min_size=1, max_size=6))
def test_the_edges_are_the_best_of_all_that_could_be_chosen(gains):
    def worth(edges):
        return sum(gains[place][turn % 2] for turn, place in enumerate(edges))

    possible = [
        edges
        for count in range(0, 2 * len(gains), 2)
        for edges in combinations_with_replacement(range(len(gains)), count)
        if all(onset < offset for onset, offset in zip(edges[::2], edges[1::2], strict=True))
    ]
    found = tuple(_best_edges(*np.transpose(gains)))
    assert found in possible and worth(found) == pytest.approx(max(map(worth, possible)), abs=1e-9)


@pytest.mark.parametrize("shape", [(24, 8), (8, 24)])
def test_the_loop_moves_weights_as_torchs_muon_does(shape):
    torch.manual_seed(0)
    ours, theirs = torch.nn.Linear(*shape), torch.nn.Linear(*shape)
    theirs.load_state_dict(ours.state_dict())
    start, inputs = ours.weight.detach().clone(), torch.randn(64, shape[0])
    list(fit(ours, [ours.weight], lambda: ours(inputs).sin().mean(), 3, 0.01))
    muon = torch.optim.Muon([theirs.weight], weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    adam = torch.optim.AdamW([theirs.bias])
    for rate in (0.01, 0.01, 0.005):
        theirs.zero_grad()
        theirs(inputs).sin().mean().backward()
        for optimiser in (muon, adam):
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
    assert (ours.weight - theirs.weight).norm() < 0.05 * (theirs.weight - start).norm()
    assert torch.allclose(ours.bias, theirs.bias, atol=1e-4)
