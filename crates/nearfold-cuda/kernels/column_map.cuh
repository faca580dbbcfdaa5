// The mapped table: `z = (x − offset) · scale` in each column.
#pragma once
#include "common.cuh"

struct MappedTable {
    const float* values;
    u64 rows, columns;
    // Offset and scale.
    const float2* map;

    DEVICE float apply(float value, u32 column) const {
        const float2 own = __ldg(map + column);
        // Halving first keeps the difference of two huge values finite.
        const float difference = value - own.x;
        const float plain = difference * own.y, halved = (0.5f * value - 0.5f * own.x) * own.y * 2.0f;
        return fabsf(difference) < infinity() ? plain : halved;
    }

    DEVICE float at(u64 row, u32 column) const {
        return apply(__ldg(values + row * columns + column), column);
    }
};
