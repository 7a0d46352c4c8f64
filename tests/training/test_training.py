import numpy as np
import pytest
import torch

from prepgrade.inference.networks import OnnxNetworks
from prepgrade.training import networks
from prepgrade.training.losses import cavity_loss, cusp_loss
from prepgrade.training.recipes import COMPACT
from prepgrade.training.run import TrainingRun


@pytest.mark.parametrize(("architecture", "millions"), [(networks.PAPER_CAVITY, 31), (networks.PAPER_CUSPS, 64)])
def test_the_papers_networks_have_its_sizes(architecture, millions):
    with torch.device("meta"):
        assert round(sum(weights.numel() for weights in networks.UNet(architecture).parameters()) / 1e6) == millions


@pytest.mark.parametrize(("loss", "signs"), [(cavity_loss, [1]), (cusp_loss, [-1, 1])])
def test_a_loss_grows_as_a_mask_moves_off_its_target(loss, signs):
    target = torch.zeros(1, 32, 32)
    target[:, 8:20, 8:20] = 1
    logits = torch.stack([sign * (40 * target - 20) for sign in signs], dim=1)
    losses = [float(loss(logits.roll(shift, -1), target)) for shift in (0, 1, 4)]
    assert losses[0] < 1e-3 < losses[1] < losses[2]


def test_a_seed_gives_the_same_weights_even_after_a_stop(tmp_path):
    def train(name, target="locator", report=lambda line: None):
        run = TrainingRun(tmp_path / name, tmp_path / f"{name}-work", 5, [], 1, photos=16, epochs=2)
        return run.train(COMPACT[target], "compact", report).read_bytes()

    def stop(line):
        if "epoch 1" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("stopped", report=stop)
    assert train("stopped") == train("straight")
    train("straight", "cavity"), train("straight", "cusps")
    found = OnnxNetworks(tmp_path / "straight").probability("cusps", np.zeros((2, 256, 256, 3), np.uint8))
    assert found.shape == (2, 256, 256)
