import torch
from torch import nn
from torch.testing import assert_close

from agent.models.cpu_kernels import pack_linear_layers


@torch.no_grad()
def test_packed_layers_give_the_same_results():
    model = nn.Sequential(nn.Linear(300, 400), nn.Sequential(nn.Linear(400, 300, bias=False)), nn.Linear(300, 2))
    inputs = torch.randn(7, 3, 300).transpose(0, 1)
    expected = model(inputs)
    pack_linear_layers(model)
    assert_close(model(inputs), expected)
    assert type(model[2]) is nn.Linear
