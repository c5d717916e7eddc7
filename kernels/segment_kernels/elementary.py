"""Elementary functions on lanes, accurate to about one float32 rounding."""

from segment_kernels.declarations import helper
from segment_kernels.lanes import Lanes, bits_of, from_bits, to_floats, to_ints, where

# 2 to this power vanishes beside 1, yet its products stay clear of slow denormals.
LEAST_EXPONENT = -64.0
_ROUNDER = 1.5 * 2**23  # Adding this leaves the nearest integer in the low bits.


@helper
def exp2(x: Lanes) -> Lanes:
    """2 to the power x, for x up to 127; anything under LEAST_EXPONENT, or NaN, counts as that."""
    x = where(x > LEAST_EXPONENT, x, LEAST_EXPONENT)
    rounded = x + _ROUNDER
    f = x - (rounded - _ROUNDER)
    slope = (((f * 0.00133908674 + 0.00966637369) * f + 0.055503571) * f + 0.240223489) * f + 0.693147188
    return from_bits(bits_of(slope * f + 1.0) + (bits_of(rounded) << 23))


@helper
def log2(x: Lanes) -> Lanes:
    """The base-2 logarithm of x > 0."""
    exponent = ((bits_of(x) + 0x004AFB0D) >> 23) - 127  # The mantissa is then within a factor sqrt(2) of 1.
    f = from_bits(bits_of(x) - (exponent << 23)) - 1.0
    high = ((f * -0.146203534 + 0.234209851) * f - 0.248821806) * f + 0.287075611
    slope = (((high * f - 0.360241986) * f + 0.480924039) * f - 0.721352759) * f + 1.44269496
    return slope * f + to_floats(exponent)


@helper
def cbrt(x: Lanes) -> Lanes:
    """The cube root of x > 0: a guess at its inverse from the bits, then two third-order steps."""
    inverse = from_bits(0x54A2FA8C - to_ints(to_floats(bits_of(x)) * (1 / 3)))
    for _ in range(2):
        miss = 1.0 - (x * inverse) * (inverse * inverse)
        inverse += (inverse * miss) * (miss * (2 / 9) + 1 / 3)
    return (x * inverse) * inverse
