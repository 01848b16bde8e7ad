"""MobileNetV3-Large at full width in plain torch modules, under EfficientAT's names, with seeded weights."""

import torch
from torch import nn

# From the paper: kernel, expanded width, output width, squeezed width, stride.
BLOCKS = [
    *[(3, 16, 16, 0, 1), (3, 64, 24, 0, 2), (3, 72, 24, 0, 1), (5, 72, 40, 24, 2), (5, 120, 40, 32, 1)],
    *[(5, 120, 40, 32, 1), (3, 240, 80, 0, 2), (3, 200, 80, 0, 1), (3, 184, 80, 0, 1), (3, 184, 80, 0, 1)],
    *[(3, 480, 112, 120, 1), (3, 672, 112, 168, 1), (5, 672, 160, 168, 2), (5, 960, 160, 240, 1)],
    (5, 960, 160, 240, 1),
]


def unit(inputs, outputs, activation, kernel=1, stride=1, groups=1):
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    norm = nn.BatchNorm2d(outputs, eps=0.001, momentum=1.0)
    nn.init.uniform_(norm.weight, 0.3, 1)
    nn.init.normal_(norm.bias, 0, 0.3)
    return nn.Sequential(conv, norm, activation())


class Gate(nn.Module):
    def __init__(self, width, squeezed):
        super().__init__()
        layers = {"fc1": nn.Linear(width, squeezed), "fc2": nn.Linear(squeezed, width)}
        self.conc_se_layers = nn.ModuleList([nn.ModuleDict(layers)])

    def forward(self, x):
        (layers,) = self.conc_se_layers
        return x * layers.fc2(layers.fc1(x.mean((2, 3))).relu()).sigmoid()[..., None, None]


class Block(nn.Module):
    def __init__(self, inputs, activation, kernel, expanded, outputs, squeezed, stride):
        super().__init__()
        self.has_shortcut = stride == 1 and inputs == outputs
        self.block = nn.Sequential(
            *([unit(inputs, expanded, activation)] if expanded != inputs else []),
            unit(expanded, expanded, activation, kernel, stride, expanded),
            *([Gate(expanded, squeezed)] if squeezed else []),
            unit(expanded, outputs, nn.Identity),
        )

    def forward(self, x):
        return self.block(x) + (x if self.has_shortcut else 0)


@torch.no_grad()
def seeded_mn10():
    torch.manual_seed(0)
    widths = [16, *(block[2] for block in BLOCKS)]
    blocks = [Block(widths[i], nn.ReLU if i < 6 else nn.Hardswish, *block) for i, block in enumerate(BLOCKS)]
    network = nn.Sequential()
    network.features = nn.Sequential(unit(1, 16, nn.Hardswish, 3, 2), *blocks, unit(160, 960, nn.Hardswish))
    head = nn.Linear(960, 1280), nn.Hardswish(), nn.Identity(), nn.Linear(1280, 527)
    network.classifier = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), *head)
    head[-1].bias -= 8  # few labels are heard, as with trained weights
    network(torch.randn(2, 1, 128, 200) / 2)  # gives the norms their statistics
    return network.eval()
