// What a kernel compiled for the host can ask of the emulated GPU.
#pragma once
#include <cstddef>
#include <cstdint>

struct uint3 {
    unsigned x, y, z;
};

// One thread runs at a time, and the scheduler sets these before it does.
extern uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

constexpr int LANES = 32;
// Fresh memory reads as NaN in every float format, and as an index far out of range.
constexpr int POISON = 0xff;

// Computes the results of a warp-wide operation. Entry l is lane l's operand, or null if it takes no part.
using Combine = void (*)(void* const* operands);

// Suspends the thread until every living lane in `mask` has arrived and `combine` has run.
void sync_warp(unsigned mask, Combine combine, void* operand);
// Suspends the thread until the block has arrived.
void sync_block();
unsigned lane();
void* dynamic_shared_memory();
// An asynchronous copy lands only when it is waited for, so a missing wait shows.
void start_copy(void* to, const void* from, size_t bytes);
void commit_copies();
void wait_for_copies(int pending);
[[noreturn]] void fail(const char* reason);

struct Kernel {
    const char* name;
    void (*run)(void** arguments);
    int argument_count;
    const size_t* argument_sizes;
    // The module's zero-initialised data, which is where its `__shared__` variables lie.
    char *shared_begin, *shared_end;
};

// Runs a whole grid, one block after another.
void run_grid(const Kernel& kernel, uint3 grid, uint3 block, size_t shared_bytes, void** arguments);

}  // namespace emulator
