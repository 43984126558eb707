#!/usr/bin/env python3
"""Export further networks, which show whether a gain on the benchmark networks carries over to other shapes.

    make_more_nets.py OUT_DIR [NAME...]

Needs what make_nets.py needs.
"""

import torch
from make_nets import Net, Residual, conv_block, main, mlp
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation, SqueezeExcitation


def resnext() -> nn.Module:
    def block(width: int, inner: int, groups: int) -> nn.Module:
        grouped = Conv2dNormActivation(inner, inner, groups=groups)
        branch = Residual(conv_block(width, inner, 1), grouped, conv_block(inner, width, 1, act=nn.Identity))
        return nn.Sequential(branch, nn.ReLU())

    return nn.Sequential(
        conv_block(3, 32, 3, 2),
        conv_block(32, 96, 3, 2),
        block(96, 64, 16),
        block(96, 64, 8),
        Conv2dNormActivation(96, 192, stride=2, groups=4),
        block(192, 128, 8),
        block(192, 144, 6),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(192, 10),
    )


def dilated_segmenter() -> nn.Module:
    return nn.Sequential(
        conv_block(3, 24, 3, 2),
        conv_block(24, 40, 3, 2),
        *[Residual(Conv2dNormActivation(40, 40, dilation=rate)) for rate in (2, 4, 8)],
        *[Residual(Conv2dNormActivation(40, 40, dilation=rate, groups=40), conv_block(40, 40, 1)) for rate in (2, 6)],
        nn.Conv2d(40, 5, 1),
        nn.Upsample(scale_factor=4, mode="bilinear"),
        nn.Softmax(1),
    )


def squeeze_excite() -> nn.Module:
    def block(cin: int, cout: int, k: int, stride: int = 1) -> nn.Module:
        wide = 4 * cin
        return (Residual if cin == cout else nn.Sequential)(
            conv_block(cin, wide, 1, act=nn.SiLU),
            Conv2dNormActivation(wide, wide, k, stride, groups=wide, activation_layer=nn.SiLU),
            SqueezeExcitation(wide, cin // 4, nn.SiLU),
            conv_block(wide, cout, 1, act=nn.Identity),
        )

    return nn.Sequential(
        conv_block(3, 16, 3, 2, nn.SiLU),
        block(16, 24, 3, 2),
        block(24, 24, 3),
        block(24, 40, 5, 2),
        block(40, 40, 5),
        block(40, 80, 3, 2),
        block(80, 80, 7),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(80, 21),
    )


class Detector(nn.Module):
    """Two scales, pyramid pooling, and a head that decodes 3 anchors of a box, a score and 12 classes."""

    def __init__(self) -> None:
        super().__init__()

        def stage(cin: int, cout: int) -> nn.Module:
            bottleneck = Residual(conv_block(cout, cout // 2, 1, act=nn.SiLU), conv_block(cout // 2, cout, act=nn.SiLU))
            return nn.Sequential(conv_block(cin, cout, 3, 2, nn.SiLU), bottleneck)

        self.fine = nn.Sequential(conv_block(3, 16, 3, 2, nn.SiLU), stage(16, 32), stage(32, 48))
        self.coarse = stage(48, 96)
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.pooled = conv_block(288, 64, 1, act=nn.SiLU)
        self.merged = conv_block(112, 48, 1, act=nn.SiLU)
        self.heads = nn.ModuleList([nn.Conv2d(48, 51, 1), nn.Conv2d(64, 51, 1)])

    def forward(self, image: Tensor) -> Tensor:
        fine = self.fine(image)
        coarse = self.coarse(fine)
        once = self.pool(coarse)
        coarse = self.pooled(torch.cat([coarse, once, self.pool(once)], 1))
        fine = self.merged(torch.cat([nn.functional.interpolate(coarse, scale_factor=2.0), fine], 1))
        levels = [
            head(x).reshape(1, 3, 17, -1).transpose(2, 3).reshape(1, -1, 17)
            for head, x in zip(self.heads, (fine, coarse), strict=True)
        ]
        centre, size, scores = torch.cat(levels, 1).sigmoid().split([2, 2, 13], 2)
        return torch.cat([centre * 2 - 0.5, (size * 2) ** 2, scores], 2)


def audio_codec() -> nn.Module:
    def units(width: int) -> list[nn.Module]:
        return [
            Residual(nn.Conv1d(width, width, 7, padding=3 * rate, dilation=rate), nn.ELU(), nn.Conv1d(width, width, 1))
            for rate in (1, 3, 9)
        ]

    return nn.Sequential(
        nn.Conv1d(1, 24, 16, 8, 4),
        *units(24),
        nn.Conv1d(24, 48, 8, 4, 2),
        *units(48),
        nn.ConvTranspose1d(48, 24, 8, 4, 2),
        nn.ELU(),
        nn.ConvTranspose1d(24, 1, 16, 8, 4),
        nn.Tanh(),
    )


class KeywordSpotter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.front = nn.Sequential(nn.Conv1d(40, 40, 11, 2, 5, groups=40), nn.Conv1d(40, 72, 1), nn.ReLU())
        self.gru = nn.GRU(72, 100, 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(200, 35)

    def forward(self, features: Tensor) -> Tensor:
        frames, _ = self.gru(self.front(features).transpose(1, 2))
        return self.head(frames.mean(1)).softmax(-1)


def odd_convolutions() -> nn.Module:
    return nn.Sequential(
        conv_block(5, 19, 5),
        conv_block(19, 37, 3, 2),
        Conv2dNormActivation(37, 37, groups=37),
        conv_block(37, 53, 1),
        conv_block(53, 53),
        nn.AvgPool2d(2),
        conv_block(53, 7),
    )


NETS = {
    "grouped_resnext": Net(resnext, [(1, 3, 96, 96)]),
    "dilated_segmenter": Net(dilated_segmenter, [(1, 3, 120, 160)]),
    "squeeze_excite": Net(squeeze_excite, [(1, 3, 128, 128)]),
    "detector": Net(Detector, [(1, 3, 160, 192)]),
    "audio_codec": Net(audio_codec, [(1, 1, 8000)]),
    "keyword_gru": Net(KeywordSpotter, [(1, 40, 98)]),
    "odd_convolutions_x3": Net(odd_convolutions, [(3, 5, 45, 31)]),
    "odd_dense_x13": Net(lambda: mlp([177, 333, 201, 333, 29], nn.Tanh), [(13, 177)]),
}

if __name__ == "__main__":
    main(NETS)
