"""Programs that plain `torch.export` refuses although their conditions follow, and controls."""

import dataclasses
import math
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import _check as check
from torch.export import Dim

ANY_LENGTH = ({0: Dim.DYNAMIC}, None)
CASES, CONTROLS = {}, {}


@dataclasses.dataclass
class Case:
    """`inputs` makes the arguments from a point. The first is traced; eager refuses `rejects`."""

    function: Callable
    inputs: Callable
    points: Sequence
    dynamic: tuple | None = None
    rejects: Sequence = ()

    def arguments(self, point):
        torch.manual_seed(0)
        return self.inputs(*point) if isinstance(point, tuple) else self.inputs(point)

    def export(self, strict=False):
        arguments, shapes = self.arguments(self.points[0]), self.dynamic and (self.dynamic,)
        module = Module(self.function)
        return torch.export.export(module, arguments, dynamic_shapes=shapes, strict=strict)


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *arguments):
        return self.function(*arguments)


def case(*fields, into=CASES, **options):
    return lambda function: into.setdefault(function.__name__, Case(function, *fields, **options))


def control(*fields, **options):
    return case(*fields, into=CONTROLS, **options)


def values(n, *numbers):
    """A vector of length `n`, and a tensor of integers that the program reads as data."""
    return torch.randn(n), torch.tensor(numbers)


def vector(n):
    return (torch.randn(n),)


def signal(n):
    return (torch.randn(1, 2, n),)


def image(h, w):
    return (torch.randn(1, 2, h, w),)


def length(low, high=4096, axis=0):
    return ({axis: Dim("n", min=low, max=high)},)


def sides(low, high=512):
    return ({2: Dim("h", min=low, max=high), 3: Dim("w", min=low, max=high)},)


# Conditions on sizes that are read from data.


@case(values, [(4, 1, 2, 3), (4, -5, -5, -5), (4, 0, 7, 7)], rejects=[(4, 3, 2, 5), (4, 1, 6, 5)])
def ordered_chain(x, t):
    a, b, c = t.tolist()
    check(a <= b)
    check(b <= c)
    return x + 1 if a <= c else x - 1


@case(values, [(5, 3, 64), (2, 0, 2), (9, 55, 64)], dynamic=ANY_LENGTH, rejects=[(5, 60, 64)])
def cache_has_room(x, t):
    position, capacity = t.tolist()
    check(position >= 0)
    check(position + x.shape[0] <= capacity)
    if position >= capacity:
        raise ValueError("the cache is full")
    return F.pad(x, (position, capacity - position - x.shape[0]))


@case(values, [(4, 16), (4, 0), (4, 40)], rejects=[(4, 12)])
def coarser_alignment(x, t):
    (size,) = t.tolist()
    check(size >= 0)
    check(size % 8 == 0)
    return x.new_ones(size) if size % 4 == 0 else x


@case(values, [(3, 16), (2, 0), (7, 48)], dynamic=ANY_LENGTH, rejects=[(3, 8)])
def aligned_product(x, t):
    (width,) = t.tolist()
    check(width >= 0)
    check(width % 16 == 0)
    rows = x[:, None].expand(-1, width)
    return rows * 2 if rows.numel() % 16 == 0 else rows


@case(values, [(4, 6, 3), (4, 0, 5), (4, 7, 1)], rejects=[(4, 7, 2)])
def remainder_before_sign(x, t):
    total, group = t.tolist()
    check(total % group == 0)
    check(total >= 0)
    check(group >= 1)
    return x + 1 if total % group == 0 else x - 1


@case(values, [(4, 6, 6), (4, 1, 1), (4, 90, 90)], rejects=[(4, 6, 3)])
def equal_head_counts(x, t):
    heads, key_heads = t.tolist()
    check(key_heads >= 1)
    check(heads == key_heads)
    return x if heads // key_heads == 1 else x.repeat(2)


@case(values, [(9, 4, 5), (2, 0, 2), (20, 20, 0)], dynamic=ANY_LENGTH, rejects=[(9, 4, 4)])
def parts_of_a_whole(x, t):
    a, b = t.tolist()
    check(a >= 0)
    check(b >= 0)
    check(a + b == x.shape[0])
    return x.narrow(0, 0, a) + 1 if a <= x.shape[0] else x


@case(values, [(4, 6, 3), (4, 1, 1), (4, 35, 7)], rejects=[(4, 2, 3)])
def exact_quotient_nonzero(x, t):
    total, group = t.tolist()
    check(total >= 1)
    check(group >= 1)
    check(total % group == 0)
    return x - 1 if total // group == 0 else x + 1


@case(values, [(4, 1, 2, 3, 4), (4, 0, 0, 1, 1), (4, 4, 6, 5, 7)], rejects=[(4, 1, 4, 3, 4)])
def flat_index_in_grid(x, t):
    row, column, height, width = t.tolist()
    for index, size in ((row, height), (column, width)):
        check(index >= 0)
        check(index < size)
    flat = row * width + column
    return x + flat if flat < height * width else x


@case(values, [(9, 3, 5), (2, 0, 0), (6, 6, 6)], dynamic=ANY_LENGTH, rejects=[(9, 3, 10)])
def clamped_top_k(x, t):
    k, valid = t.tolist()
    check(k >= 0)
    check(k <= valid)
    check(valid <= x.shape[0])
    clamped = torch.sym_min(k, x.shape[0])
    return x.topk(k).values if clamped == k else x


# Guards that hold over the whole declared range.


@case(vector, [21, 2, 8, 9, 4096], dynamic=length(2))
def pad_and_crop(x):
    n = x.shape[0]
    return F.pad(x, (0, (n + 7) // 8 * 8 - n)).cumsum(0)[:n] + x


@case(image, [(70, 90), (64, 64), (65, 128)], dynamic=sides(64, 128))
def padded_unet(x):
    height, width = x.shape[2:]
    x = F.pad(x, (0, (16 - width % 16) % 16, 0, (16 - height % 16) % 16))
    coarse = F.conv2d(F.max_pool2d(x, 2), x.new_ones(2, 2, 3, 3), padding=1)
    return x + coarse.repeat_interleave(2, 2).repeat_interleave(2, 3)


@case(image, [(30, 45), (14, 14), (15, 64)], dynamic=sides(14))
def window_partition(x):
    height, width = x.shape[2:]
    x = F.pad(x, (0, (7 - width % 7) % 7, 0, (7 - height % 7) % 7))
    return x.view(1, 2, x.shape[2] // 7, 7, x.shape[3] // 7, 7).amax((3, 5))


@case(vector, [21, 4, 5, 4096], dynamic=length(4))
def even_then_odd(x):
    return torch.cat([x[::2], x[1::2]]) + x


@case(vector, [21, 4, 5, 4096], dynamic=length(4))
def swap_halves(x):
    half = x.shape[0] // 2
    return torch.cat([x[half:], x[:half]]) + x


@case(vector, [20, 12, 13, 14, 4096], dynamic=length(12))
def three_chunks(x):
    return torch.cat(x.chunk(3)[::-1])


@case(signal, [21, 8, 9, 4096], dynamic=length(8, axis=2))
def same_padding(x):
    n = x.shape[2]
    padding = torch.sym_max(((n + 1) // 2 - 1) * 2 + 3 - n, 0)
    y = F.conv1d(F.pad(x, (padding // 2, padding - padding // 2)), x.new_ones(2, 2, 3), stride=2)
    return y + x[:, :, ::2]


@case(signal, [37, 16, 17, 19, 4096], dynamic=length(16, axis=2))
def two_ways_down(x):
    weight = x.new_ones(2, 2, 3)
    twice = F.conv1d(F.conv1d(x, weight, stride=2, padding=1), weight, stride=2, padding=1)
    return twice + x[:, :, ::4]


# Harder: an integer that is constant, floats, bit masks and the parity of a product.


@case(values, [(4, 12), (4, 6), (4, 30)], rejects=[(4, 8)])
def unbacked_chunks(x, t):
    (size,) = t.tolist()
    check(size >= 6)
    check(size % 6 == 0)
    a, b, c = torch.arange(size).float().chunk(3)
    return a * b + c


@case(values, [(4, 3), (4, 1), (4, 8)], rejects=[(4, 0)])
def unbacked_split(x, t):
    (size,) = t.tolist()
    check(size >= 1)
    a, b = torch.arange(2 * size + 1).float().split(size + 1)
    return a[1:] + b


@case(vector, [21, 16, 17, 4096], dynamic=length(16))
def float_ceiling(x):
    n = x.shape[0]
    return F.pad(x, (0, math.ceil(n / 8) * 8 - n)).cumsum(0)[:n] + x


@case(signal, [21, 8, 9, 4096], dynamic=length(8, axis=2))
def interpolate_half(x):
    return F.interpolate(x, scale_factor=0.5) + x[:, :, 1::2]


@case(vector, [21, 16, 17, 4096], dynamic=length(16))
def bit_mask_rounding(x):
    n = x.shape[0]
    return F.pad(x, (0, ((n + 7) & -8) - n)).cumsum(0)[:n] + x


@case(vector, [6, 3, 4, 64], dynamic=length(3, 64))
def triangular_pairs(x):
    return torch.outer(x, F.pad(x, (0, 1))).reshape(-1, 2).sum(1)


# Controls: the condition does not follow.


@control(values, [(4, 16), (4, 12)])
def finer_alignment(x, t):
    (size,) = t.tolist()
    check(size >= 0)
    check(size % 4 == 0)
    return x + 1 if size % 8 == 0 else x - 1


@control(values, [(4, 7, 3), (4, 7, -3)])
def negative_modulus(x, t):
    a, m = t.tolist()
    check(a >= 0)
    check(m != 0)
    return x + 1 if a % m >= 0 else x - 1


@control(vector, [21, 2, 1], dynamic=length(1))
def length_may_be_one(x):
    n = x.shape[0]
    return x + 1 if (n + 1) // 2 < n else x - 1


@control(values, [(4, 6, 6)], rejects=[(4, 0, 0)])
def divisor_may_be_zero(x, t):
    a, b = t.tolist()
    check(b >= 0)
    check(a == b)
    return x + 1 if a // b == 1 else x - 1


@control(vector, [21, 16, 17], dynamic=length(16))
def guard_proves_itself(x):
    rest = x.shape[0] % 4
    return x + 1 if torch.sym_max(1, rest) == rest else x - 1


@control(values, [(4, 9), (4, 2**53 + 1)])
def float_may_round(x, t):
    (n,) = t.tolist()
    check(n >= 0)
    return x + 1 if math.ceil(n / 2) * 2 >= n else x - 1


@control(values, [(4, 6, 3)], rejects=[(4, 6, 0)])
def float_divisor_may_be_zero(x, t):
    a, b = t.tolist()
    check(b >= 0)
    quotient = math.floor(a / b)
    return x + 1 if quotient * quotient + quotient >= 0 else x - 1
