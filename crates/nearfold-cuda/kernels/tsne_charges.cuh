// The unit of the charges that t-SNE spreads on its mesh.
#pragma once
#include "common.cuh"

// Charges are integers, whose sums do not depend on their order. No node takes more than 4/9 of a point's
// charge, so those of a block's 256 points fit in 32 bits.
constexpr u32 POINTS_PER_BLOCK = 256;
constexpr float UNIT_CHARGE = 1 << 25;
