// Normal numbers from random bits, by the Box-Muller transform.
//
// The results must have the same bits on every device and with every compiler. CUDA's `log` and `sincos` use
// approximate instructions, so they are Taylor series here. Every operation is one that IEEE 754 rounds
// exactly, and the call's `--fmad=false` keeps the compilers from fusing any.
#pragma once
#include "../words.cuh"

template <typename Real> struct Pair { Real x, y; };

// Enough terms of each series that the first one left out is below the rounding error.
template <typename Real> constexpr int LOG_TERMS = sizeof(Real) == 4 ? 5 : 11;
template <typename Real> constexpr int CIRCLE_TERMS = sizeof(Real) == 4 ? 5 : 9;

// Divides a positive normal number by the power of two that brings it between sqrt(1/2) and sqrt(2), and returns the exponent.
__device__ inline int reduce(float &x) {
    const int exponent = (__float_as_int(x) - 0x3f3504f3) >> 23;
    x = __int_as_float(__float_as_int(x) - exponent * (1 << 23));
    return exponent;
}

__device__ inline int reduce(double &x) {
    const int exponent = (__double2hiint(x) - 0x3fe6a09e) >> 20;
    x = __hiloint2double(__double2hiint(x) - exponent * (1 << 20), __double2loint(x));
    return exponent;
}

// ln x = 2 (s + s^3 / 3 + s^5 / 5 + ...), where s = (x - 1) / (x + 1).
template <typename Real> __device__ Real logarithm(Real x) {
    const int exponent = reduce(x);
    const Real s = (x - 1) / (x + 1), square = s * s;
    Real series = 0;
#pragma unroll
    for (int term = LOG_TERMS<Real> - 1; term >= 0; term--) series = fma(series, square, Real(2.0 / (2 * term + 1)));
    return fma(Real(exponent), Real(0.6931471805599453), s * series);
}

// The cosine and the sine of an angle of at most pi / 4 either way.
template <typename Real> __device__ Pair<Real> on_circle(Real angle) {
    const Real square = angle * angle;
    Real cosine = 1, sine = 1;
#pragma unroll
    for (int n = 2 * (CIRCLE_TERMS<Real> - 1); n > 0; n -= 2) {
        cosine = fma(square * Real(-1.0 / (n * (n - 1))), cosine, Real(1));
        sine = fma(square * Real(-1.0 / (n * (n + 1))), sine, Real(1));
    }
    return {cosine, angle * sine};
}

// With words of B bits, the point at radius sqrt(-2 ln((radial | 1) / 2^B)) and angle 2 pi angular / 2^B.
template <typename Real, typename Word> __device__ Pair<Real> box_muller(Word radial, Word angular) {
    constexpr int BITS = 8 * sizeof(Word);
    constexpr double UNIT = 0.5 / (Word(1) << (BITS - 1));
    const Real radius = sqrt(-2 * logarithm(Real(radial | 1) * Real(UNIT)));

    // The nearest quarter turn is exact in integers, and leaves a small angle.
    const unsigned quarters = (angular + (Word(1) << (BITS - 3))) >> (BITS - 2);
    const Word rest = angular << 2;
    const Real signed_rest = BITS == 32 ? Real(int(rest)) : Real((long long)rest);
    Pair<Real> point = on_circle(signed_rest * Real(1.5707963267948966 * UNIT));
    if (quarters & 1) point = {-point.y, point.x};
    if (quarters & 2) point = {-point.x, -point.y};
    return {radius * point.x, radius * point.y};
}
