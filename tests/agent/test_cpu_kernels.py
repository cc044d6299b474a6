import pytest
import torch
from torch import nn
from torch.testing import assert_close

from agent.models.cpu_kernels import PackedLinear, pack_linear_layers


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
@torch.no_grad()
def test_large_layers_are_packed_and_give_the_same_results():
    model = nn.Sequential(nn.Linear(300, 400), nn.Sequential(nn.Linear(400, 300, bias=False)), nn.Linear(300, 2))
    inputs = torch.randn(7, 3, 300).transpose(0, 1)
    expected = model(inputs)
    pack_linear_layers(model)
    assert [type(layer) for layer in (model[0], model[1][0], model[2])] == [PackedLinear, PackedLinear, nn.Linear]
    assert_close(model(inputs), expected)
