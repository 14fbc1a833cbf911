"""Each new layer and loss against a slow, literal version of its formula, gradients included."""

import itertools
import math

import pytest
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from detector.layers.akconv import AKConv
from detector.layers.bifpn import WeightedSum
from detector.layers.dysample import DySample
from detector.layers.faster import faster_block
from detector.layers.nca import NCA
from detector.layers.psa import SelfAttention
from detector.models.objectives import anchors, dual
from detector.models.objectives.overlap import ciou_loss, eiou_loss, iou
from detector.models.yolov10 import Prediction


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def scrambled(module):
    for parameter in module.parameters():
        nn.init.normal_(parameter, std=0.4)
    for norm in module.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.running_mean.normal_()
            norm.running_var.uniform_(0.5, 2)
    return module.eval()


def assert_agree(fast, slow, *leaves):
    torch.testing.assert_close(fast, slow, rtol=1e-4, atol=1e-4)
    weights = torch.randn(fast.shape)
    gradients = [torch.autograd.grad((out * weights).sum(), leaves) for out in (fast, slow)]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)


def grid_of(cell, height, width):
    """Build C x H x W from a function of row and column."""
    rows = [torch.stack([cell(i, j) for j in range(width)], dim=1) for i in range(height)]
    return torch.stack(rows, dim=1)


def linear(layer, vector):
    return layer.weight[:, :, 0, 0] @ vector + (0 if layer.bias is None else layer.bias)


def normed(norm, vector):
    return (vector - norm.running_mean) / (
        norm.running_var + norm.eps
    ).sqrt() * norm.weight + norm.bias


def bilinear(image, x, y):
    _, height, width = image.shape
    x, y = x.clamp(0, width - 1), y.clamp(0, height - 1)
    left, top = min(int(x.detach()), width - 2), min(int(y.detach()), height - 2)
    corners = itertools.product(
        [(top, 1 - (y - top)), (top + 1, y - top)], [(left, 1 - (x - left)), (left + 1, x - left)]
    )
    return sum(image[:, i, j] * down * across for (i, down), (j, across) in corners)


def test_nca():
    layer, x = scrambled(NCA(16)), torch.randn(1, 16, 3, 5, requires_grad=True)

    def gate(head, line):
        f = normed(layer.shared[1], linear(layer.shared[0], line.mean(dim=1)))
        return linear(head, f * (f + 3).clamp(0, 6) / 6).sigmoid()

    gamma = layer.norm.weight.abs()
    channels = (gamma / gamma.mean() * normed(layer.norm, x[0].mean(dim=(1, 2)))).sigmoid()

    def cell(i, j):
        spatial = gate(layer.row_gate, x[0, :, i]) * gate(layer.column_gate, x[0, :, :, j])
        return x[0, :, i, j] * spatial * channels

    assert_agree(layer(x)[0], grid_of(cell, 3, 5), x, *layer.parameters())


def test_weighted_sum():
    layer = WeightedSum([4, 4, 4])
    layer.weights.data = torch.tensor([2.0, -1.0, 0.5])
    maps = torch.randn(3, 1, 4, 2, 2, requires_grad=True)
    w = [weight.clamp(min=0) for weight in layer.weights]
    literal = (w[0] * maps[0] + w[1] * maps[1] + w[2] * maps[2]) / (w[0] + w[1] + w[2] + 1e-4)
    assert_agree(layer(list(maps)), literal, maps, layer.weights)


@pytest.mark.parametrize(
    "pattern", [[(0, 0), (1, 0), (0, 1)], [(0, 0), (1, 0), (0, 1), (1, 1), (0, 2)]], ids=len
)
def test_akconv(pattern):
    layer = scrambled(AKConv(3, 4, points=len(pattern)))
    x = torch.randn(2, 3, 6, 8, requires_grad=True)
    layer.offsets.weight.data *= 20
    offsets, kernel = 0.05 * layer.offsets(x)[1], layer.mix[0].weight.view(4, 3, len(pattern))

    def cell(i, j):
        total = 0
        for n, (px, py) in enumerate(pattern):
            at = 2 * j + px + offsets[n, i, j], 2 * i + py + offsets[len(pattern) + n, i, j]
            total = total + kernel[:, :, n] @ bilinear(x[1], *at)
        value = normed(layer.mix[1], total)
        return value * value.sigmoid()

    assert_agree(layer(x)[1], grid_of(cell, 3, 4), x, *layer.parameters())


@pytest.mark.parametrize("dynamic", [False, True])
def test_dysample(dynamic):
    layer = scrambled(DySample(8, dynamic_scope=dynamic))
    x = torch.randn(2, 8, 3, 4, requires_grad=True)

    def cell(i, j):
        source = x[1, :, i // 2, j // 2]
        scope = 0.5 * linear(layer.scope, source).sigmoid() if dynamic else 0.25
        dx, dy = (scope * linear(layer.offsets, source)).view(2, 4, 2, 2)[..., i % 2, j % 2]
        at = [(j / 2 - 0.25 + dx[g], i / 2 - 0.25 + dy[g]) for g in range(4)]
        return torch.cat([bilinear(x[1, 2 * g : 2 * g + 2], *at[g]) for g in range(4)])

    assert_agree(layer(x)[1], grid_of(cell, 6, 8), x, *layer.parameters())


def test_faster_block():
    block, x = scrambled(faster_block(8)), torch.randn(1, 8, 3, 4, requires_grad=True)
    partial, widen, narrow = block
    padded = nn.functional.pad(x[0, :2], (1, 1, 1, 1))

    def cell(i, j):
        first = (partial.convolve.weight * padded[:, i : i + 3, j : j + 3]).sum(dim=(1, 2, 3))
        wide = normed(widen[1], linear(widen[0], torch.cat([first, x[0, 2:, i, j]])))
        return x[0, :, i, j] + linear(narrow, wide.clamp(min=0))

    assert_agree(block(x)[0], grid_of(cell, 3, 4), x, *block.parameters())


def test_self_attention():
    layer, x = SelfAttention(128).eval(), torch.randn(1, 128, 2, 3, requires_grad=True)
    heads = layer.project(x)[0].view(2, 128, 6)

    def cell(i, j):
        weights = [(h[:32, 3 * i + j] @ h[32:64] / math.sqrt(32)).softmax(0) for h in heads]
        return torch.cat([h[64:] @ w for h, w in zip(heads, weights, strict=True)])

    literal = grid_of(cell, 2, 3) + layer.position(heads[:, 64:].reshape(1, 128, 2, 3))[0]
    assert_agree(layer(x)[0], literal, x, *layer.parameters())


def random_boxes(*shape, span=30):
    corner = torch.rand(*shape, 2) * span
    return torch.cat([corner, corner + 2 + torch.rand(*shape, 2) * span], dim=-1)


def literal_box_loss(one, other, kind):
    (x1, y1, x2, y2), (a1, b1, a2, b2) = one, other
    w, h, gw, gh = x2 - x1, y2 - y1, a2 - a1, b2 - b1
    shared = max(min(x2, a2) - max(x1, a1), 0) * max(min(y2, b2) - max(y1, b1), 0)
    miss = 1 - shared / (w * h + gw * gh - shared)
    cw, ch = max(x2, a2) - min(x1, a1), max(y2, b2) - min(y1, b1)
    distance = ((x1 + x2 - a1 - a2) ** 2 + (y1 + y2 - b1 - b2) ** 2) / 4 / (cw**2 + ch**2)
    if kind is eiou_loss:
        return miss + distance + (w - gw) ** 2 / cw**2 + (h - gh) ** 2 / ch**2
    v = 4 / math.pi**2 * (torch.atan(gw / gh) - torch.atan(w / h)) ** 2
    return miss + distance + (v / (miss + v)).item() * v


@pytest.mark.parametrize("kind", [eiou_loss, ciou_loss])
def test_box_loss(kind):
    these, those = random_boxes(40).requires_grad_(), random_boxes(40)
    literal = [literal_box_loss(*pair, kind) for pair in zip(these, those, strict=True)]
    assert_agree(kind(these, those), torch.stack(literal), these)


def test_anchor_loss():
    sizes = (8 * 1.4 ** torch.arange(9.0)).view(3, 3, 1).repeat(1, 1, 2)
    flaws = torch.cat([random_boxes(2, 3), torch.randint(2, (2, 3, 1))], dim=2)
    flaws[1, 2] = 0
    flaws[0, 0, :4] = torch.tensor([3, 3, 4, 60])  # fits no anchor
    levels = [
        (30 * torch.rand(2, 3, n, n, 7) - torch.tensor([0, 0, -2, -2, 15, 15, 15])).requires_grad_()
        for n in (8, 4, 2)
    ]
    total = 0
    for level, (output, stride) in enumerate(zip(levels, (8, 16, 32), strict=True)):
        wanted, boxes, names, cells = torch.zeros(output.shape[:4]), [], [], output.shape[2]
        for image, flaw in [(n, flaw) for n in range(2) for flaw in flaws[n] if flaw.any()]:
            ratios = torch.maximum(
                sizes / (flaw[2:4] - flaw[:2]), (flaw[2:4] - flaw[:2]) / sizes
            ).amax(2)
            x, y = ((flaw[:2] + flaw[2:4]) / 2 / stride).tolist()
            near = [
                (int(y), int(x)),
                (int(y), math.floor(x - 0.5) + (x % 1 >= 0.5)),
                (math.floor(y - 0.5) + (y % 1 >= 0.5), int(x)),
            ]
            for anchor, (i, j) in itertools.product(range(3), near):
                suited = ratios[level, anchor] < 4 or ratios[level, anchor] == ratios.min()
                if suited and 0 <= i < cells and 0 <= j < cells:
                    said = output[image, anchor, i, j]
                    box = torch.cat([said[:2] - said[2:4] / 2, said[:2] + said[2:4] / 2])
                    boxes.append(literal_box_loss(box, flaw[:4], eiou_loss))
                    names.append(cross_entropy(said[5:], torch.eye(2)[int(flaw[4])]))
                    place = image, anchor, i, j
                    wanted[place] = max(wanted[place], iou(box.detach(), flaw[:4]))
        total += 0.05 * (sum(boxes) + sum(names)) / max(1, len(boxes))
        total += (4, 1, 0.4)[level] * (64 / 640) ** 2 * cross_entropy(output[..., 4], wanted)
    assert_agree(anchors.AnchorObjective("ab", sizes, eiou_loss)(levels, flaws), 2 * total, *levels)


@pytest.mark.parametrize("cells_each", [1, 10])
def test_dual_assignment_loss(cells_each):
    centres = torch.cartesian_prod(*[torch.arange(4.0, 64, 8)] * 2)
    reach = 2 + 14 * torch.rand(1, 64, 4)
    xyxy = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], dim=2).requires_grad_()
    logits, sides = (torch.randn(1, 64, *s, requires_grad=True) for s in [(2,), (4, 16)])
    flaws = torch.tensor([[[2, 3, 41, 40, 0], [15, 14, 50, 47, 1], [55, 6, 57.5, 9, 1], [0] * 5]])

    claims = {}
    for number, flaw in enumerate(flaws[0, :3]):
        middle, half = (flaw[:2] + flaw[2:4]) / 2, ((flaw[2:4] - flaw[:2]) / 2).clamp(min=4)
        fits = {
            c: iou(xyxy[0, c], flaw[:4]).item()
            for c in range(64)
            if ((centres[c] - middle).abs() <= half).all()
        }
        merit = {c: logits[0, c, int(flaw[4])].sigmoid().item() ** 0.5 * fits[c] ** 6 for c in fits}
        for c in sorted(merit, key=merit.get)[-cells_each:]:
            claims[c] = max(claims.get(c, ()), (fits[c], merit[c], number))
    wanted, total = torch.zeros(64, 2), 0
    for c, (_, merit, number) in claims.items():
        flaw, fellows = flaws[0, number], [one for one in claims.values() if one[2] == number]
        score = merit / max(one[1] for one in fellows) * max(one[0] for one in fellows)
        wanted[c, int(flaw[4])] = score
        total += 7.5 * score * literal_box_loss(xyxy[0, c], flaw[:4], ciou_loss)
        for side, away in enumerate(
            (torch.cat([centres[c] - flaw[:2], flaw[2:4] - centres[c]]) / 8).clamp(min=0)
        ):
            log_p, low = sides[0, c, side].log_softmax(0), int(away)
            total -= (
                1.5 * score * ((low + 1 - away) * log_p[low] + (away - low) * log_p[low + 1]) / 4
            )
    total += 0.5 * cross_entropy(logits[0], wanted, reduction="sum")

    assert {number for _, _, number in claims.values()} == {0, 1, 2}
    prediction = Prediction(xyxy, logits, sides, centres, torch.full((64, 1), 8.0))
    fast = dual.head_loss(prediction, flaws, cells_each)
    assert_agree(fast, total / max(1, wanted.sum()), xyxy, logits, sides)
