// Runs the threads of a block as fibers on one host thread.
//
// A warp runs as far as it can before the next one starts, and the order of blocks, warps and lanes
// changes from launch to launch, so a missing barrier or a dependence on atomic order changes the result.
#include "machine.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#include "fiber.h"
#include "memory.h"

uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {
namespace {

constexpr int MAX_THREADS = 1024;
// Not a multiple of the page size, so that the tops of the stacks fall into different cache sets.
constexpr size_t STACK_BYTES = 128 * 1024 + 320;

enum class State { runnable, at_warp, at_block, finished };

struct Copy {
    void* to;
    const void* from;
    size_t bytes;
    int group;
};

struct Thread {
    Fiber fiber;
    uint3 index;
    State state;
    unsigned mask;
    Combine combine;
    void* operand;
    std::vector<Copy> copies;
    int open_group;
};

Thread threads[MAX_THREADS];
Thread* current;
Fiber scheduler;
const Kernel* running;
void** running_arguments;
void* dynamic_memory;

void suspend(State state) {
    current->state = state;
    switch_fiber(current->fiber, scheduler);
}

void thread_main() {
    running->run(running_arguments);
    suspend(State::finished);
}

// Completes the operation that `first` waits in, if all its partners have arrived.
bool complete_warp_operation(Thread* warp, int lanes, const Thread& first) {
    void* operands[LANES] = {};
    for (int lane = 0; lane < lanes; ++lane) {
        const Thread& other = warp[lane];
        if (!(first.mask >> lane & 1) || other.state == State::finished) continue;
        if (other.state != State::at_warp || other.mask != first.mask || other.combine != first.combine)
            return false;
        operands[lane] = other.operand;
    }
    first.combine(operands);
    for (int lane = 0; lane < lanes; ++lane) {
        if (operands[lane]) warp[lane].state = State::runnable;
    }
    return true;
}

void run_warp(Thread* warp, int lanes, bool backwards) {
    for (bool progress = true; progress;) {
        for (int step = 0; step < lanes; ++step) {
            current = &warp[backwards ? lanes - 1 - step : step];
            if (current->state != State::runnable) continue;
            threadIdx = current->index;
            switch_fiber(scheduler, current->fiber);
        }
        progress = false;
        bool waiting = false;
        for (int lane = 0; lane < lanes; ++lane) {
            if (warp[lane].state != State::at_warp) continue;
            waiting = true;
            progress |= complete_warp_operation(warp, lanes, warp[lane]);
        }
        if (waiting && !progress)
            fail("deadlock: the lanes named in a mask never meet in one warp operation");
    }
}

void run_block(int count, bool warps_backwards, bool lanes_backwards) {
    static char* stacks = static_cast<char*>(mmap(nullptr, MAX_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE,
                                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    for (unsigned t = 0; t < unsigned(count); ++t) {
        Thread& thread = threads[t];
        thread.index = {t % blockDim.x, t / blockDim.x % blockDim.y, t / blockDim.x / blockDim.y};
        thread.state = State::runnable;
        thread.copies.clear();
        thread.open_group = 0;
        start_fiber(thread.fiber, stacks + t * STACK_BYTES, STACK_BYTES, thread_main);
    }
    const int warps = (count + LANES - 1) / LANES;
    for (bool alive = true; alive;) {
        for (int step = 0; step < warps; ++step) {
            const int first = LANES * (warps_backwards ? warps - 1 - step : step);
            run_warp(threads + first, std::min(LANES, count - first), lanes_backwards);
        }
        alive = false;
        for (int t = 0; t < count; ++t) {
            if (threads[t].state != State::at_block) continue;
            threads[t].state = State::runnable;
            alive = true;
        }
    }
}

void on_fault(int signal) {
    fail(signal == SIGSEGV ? "access outside any allocation"
                           : "misaligned access, array index out of bounds, or division by zero");
}

// Names the kernel and the thread behind a fault, for as long as it lives.
class FaultReports {
    static constexpr int SIGNALS[] = {SIGSEGV, SIGILL, SIGFPE, SIGTRAP};
    struct sigaction previous[std::size(SIGNALS)];

  public:
    FaultReports() {
        struct sigaction action = {};
        action.sa_handler = on_fault;
        for (size_t i = 0; i < std::size(SIGNALS); ++i) sigaction(SIGNALS[i], &action, &previous[i]);
    }
    ~FaultReports() {
        for (size_t i = 0; i < std::size(SIGNALS); ++i) sigaction(SIGNALS[i], &previous[i], nullptr);
    }
};

}  // namespace

void fail(const char* reason) {
    if (running) {
        fprintf(stderr, "emulated GPU: kernel %s, block (%u, %u), thread (%u, %u): %s\n", running->name,
                blockIdx.x, blockIdx.y, threadIdx.x, threadIdx.y, reason);
    } else {
        fprintf(stderr, "emulated GPU: %s\n", reason);
    }
    abort();
}

unsigned lane() { return (current - threads) % LANES; }

void* dynamic_shared_memory() { return dynamic_memory; }

void sync_warp(unsigned mask, Combine combine, void* operand) {
    if (!(mask >> lane() & 1)) fail("a lane is missing from its own mask");
    current->mask = mask;
    current->combine = combine;
    current->operand = operand;
    suspend(State::at_warp);
}

void sync_block() {
    suspend(State::at_block);
}

void start_copy(void* to, const void* from, size_t bytes) {
    if ((uintptr_t(to) | uintptr_t(from)) % bytes) fail("misaligned asynchronous copy");
    memset(to, POISON, bytes);
    current->copies.push_back({to, from, bytes, current->open_group});
}

void commit_copies() { ++current->open_group; }

void wait_for_copies(int pending) {
    auto& copies = current->copies;
    auto copy = copies.begin();
    for (; copy != copies.end() && copy->group < current->open_group - pending; ++copy)
        memcpy(copy->to, copy->from, copy->bytes);
    copies.erase(copies.begin(), copy);
}

void run_grid(const Kernel& kernel, uint3 grid, uint3 block, size_t shared_bytes, void** arguments) {
    static std::mt19937 orders;
    const unsigned order = orders();
    const FaultReports reports;
    running = &kernel;
    running_arguments = arguments;
    gridDim = grid;
    blockDim = block;
    {
        const Guarded shared(shared_bytes);
        dynamic_memory = shared.data;
        const uint64_t blocks = uint64_t(grid.x) * grid.y * grid.z;
        for (uint64_t step = 0; step < blocks; ++step) {
            const uint64_t b = order & 1 ? blocks - 1 - step : step;
            blockIdx = {unsigned(b % grid.x), unsigned(b / grid.x % grid.y), unsigned(b / grid.x / grid.y)};
            memset(shared.data, POISON, shared_bytes);
            memset(kernel.shared_begin, POISON, kernel.shared_end - kernel.shared_begin);
            run_block(block.x * block.y * block.z, order & 2, order & 4);
        }
    }
    running = nullptr;
}

}  // namespace emulator
