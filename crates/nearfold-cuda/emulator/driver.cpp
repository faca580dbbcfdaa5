// The part of NVIDIA's driver API that the back end calls, over the emulated machine.
//
// Work runs at once, under one lock, unless its stream is being captured. The limits are those of
// compute capability 7.5, the oldest that the back end supports.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "machine.h"
#include "memory.h"

using namespace emulator;

namespace {

enum Status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    FILE_NOT_FOUND = 301,
    NOT_FOUND = 500,
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_UNJOINED = 904,
};

constexpr size_t TOTAL_MEMORY = size_t(4) << 30;
constexpr int DEFAULT_SHARED = 48 * 1024, MAX_SHARED = 64 * 1024;

using Work = std::function<void()>;
struct Stream;
struct Graph {
    std::vector<Work> steps;
    std::set<Stream*> forked, unjoined;
};
struct Stream {
    Graph* capture = nullptr;
};
struct Event {
    Stream* stream = nullptr;
    Graph* capture = nullptr;
};
struct Function {
    const Kernel* kernel;
    unsigned shared_limit = DEFAULT_SHARED;
};

std::mutex lock;
// Never destroyed: other threads may still be at work while the process exits.
auto& allocations = *new std::map<char*, Guarded>;
// As the real pool does, this one keeps what is freed until it is trimmed.
size_t allocated, reserved;
int the_context;
thread_local void* current_context;

Status submit(Stream* stream, Work work) {
    if (!current_context) return INVALID_CONTEXT;
    const std::lock_guard guard(lock);
    if (Graph* graph = stream->capture) {
        graph->steps.push_back(std::move(work));
        if (graph->forked.count(stream)) graph->unjoined.insert(stream);
    } else {
        work();
    }
    return SUCCESS;
}

void check_range(const char* begin, size_t bytes) {
    auto above = allocations.upper_bound(const_cast<char*>(begin));
    if (above == allocations.begin() ||
        begin + bytes > std::prev(above)->first + std::prev(above)->second.bytes) {
        fail("a copy or fill outside any allocation");
    }
}

template <typename T, typename V> Status answer(T* out, V value) {
    *out = value;
    return SUCCESS;
}

template <typename T> Status destroy(T* object) {
    delete object;
    return SUCCESS;
}

}  // namespace

extern "C" {

Status cuInit(unsigned) { return SUCCESS; }
Status cuDriverGetVersion(int* version) { return answer(version, 12000); }
Status cuGetErrorString(Status, const char** text) { return answer(text, "refused by the emulated driver"); }
Status cuDeviceGetCount(int* count) { return answer(count, 1); }
Status cuDeviceGet(int* device, int ordinal) { return ordinal ? INVALID_DEVICE : answer(device, 0); }
Status cuDeviceTotalMem_v2(size_t* bytes, int) { return answer(bytes, TOTAL_MEMORY); }
Status cuDevicePrimaryCtxRetain(void** context, int) { return answer(context, &the_context); }
Status cuCtxGetCurrent(void** context) { return answer(context, current_context); }
Status cuCtxSetCurrent(void* context) { return answer(&current_context, context); }

Status cuDeviceGetName(char* name, int length, int) {
    snprintf(name, length, "Emulated GPU");
    return SUCCESS;
}

Status cuDeviceGetAttribute(int* value, int attribute, int) {
    enum { MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76, SHARED_OPT_IN = 97, MEMORY_POOLS = 115 };
    switch (attribute) {
        case MULTIPROCESSORS: return answer(value, 2);
        case MAJOR: return answer(value, 7);
        case MINOR: return answer(value, 5);
        case SHARED_OPT_IN: return answer(value, MAX_SHARED);
        case MEMORY_POOLS: return answer(value, 1);
        default: return INVALID_VALUE;
    }
}

Status cuMemPoolCreate(void** pool, const void*) { return answer(pool, &allocations); }
Status cuMemPoolSetAttribute(void*, int, void*) { return SUCCESS; }
Status cuMemHostAlloc(void** pointer, size_t bytes, unsigned) {
    return answer(pointer, aligned_alloc(4096, bytes));
}

Status cuMemPoolGetAttribute(void*, int attribute, uint64_t* value) {
    constexpr int RESERVED = 5, USED = 7;
    const std::lock_guard guard(lock);
    if (attribute != RESERVED && attribute != USED) return INVALID_VALUE;
    return answer(value, attribute == USED ? allocated : reserved);
}

Status cuMemPoolTrimTo(void*, size_t kept) {
    const std::lock_guard guard(lock);
    return answer(&reserved, std::clamp(kept, allocated, reserved));
}

Status cuMemGetInfo_v2(size_t* free, size_t* total) {
    const std::lock_guard guard(lock);
    *total = TOTAL_MEMORY;
    return answer(free, TOTAL_MEMORY - reserved);
}

Status cuMemAllocFromPoolAsync(char** pointer, size_t bytes, void*, Stream* stream) {
    if (!current_context) return INVALID_CONTEXT;
    if (stream->capture) return CAPTURE_UNSUPPORTED;
    const std::lock_guard guard(lock);
    if (bytes > TOTAL_MEMORY - allocated) return OUT_OF_MEMORY;
    allocated += bytes;
    reserved = std::max(reserved, allocated);
    // The key is known only once the memory is mapped.
    auto node = allocations.extract(allocations.emplace(nullptr, bytes).first);
    *pointer = node.key() = node.mapped().data;
    allocations.insert(std::move(node));
    return SUCCESS;
}

Status cuMemFreeAsync(char* pointer, Stream* stream) {
    if (stream->capture) fail("a buffer was freed during a capture");
    return submit(stream, [=] {
        check_range(pointer, 1);
        allocated -= allocations.at(pointer).bytes;
        allocations.erase(pointer);
    });
}

Status cuMemsetD8Async(char* to, unsigned char value, size_t bytes, Stream* stream) {
    return submit(stream, [=] { check_range(to, bytes), memset(to, value, bytes); });
}

Status cuMemcpyHtoDAsync_v2(char* to, const char* from, size_t bytes, Stream* stream) {
    if (stream->capture) return CAPTURE_UNSUPPORTED;
    return submit(stream, [=] { check_range(to, bytes), memcpy(to, from, bytes); });
}

Status cuMemcpyDtoHAsync_v2(char* to, const char* from, size_t bytes, Stream* stream) {
    if (stream->capture) return CAPTURE_UNSUPPORTED;
    return submit(stream, [=] { check_range(from, bytes), memcpy(to, from, bytes); });
}

Status cuMemcpyDtoDAsync_v2(char* to, const char* from, size_t bytes, Stream* stream) {
    return submit(stream, [=] { check_range(to, bytes), check_range(from, bytes), memcpy(to, from, bytes); });
}

Status cuStreamCreateWithPriority(Stream** stream, unsigned, int) { return answer(stream, new Stream); }
Status cuStreamDestroy_v2(Stream* stream) { return destroy(stream); }

Status cuStreamSynchronize(Stream* stream) {
    const bool is_legacy_default = stream == reinterpret_cast<Stream*>(1);
    return !is_legacy_default && stream->capture ? CAPTURE_UNSUPPORTED : SUCCESS;
}

Status cuEventCreate(Event** event, unsigned) { return answer(event, new Event); }
Status cuEventDestroy_v2(Event* event) { return destroy(event); }
Status cuEventSynchronize(Event* event) { return event->capture ? CAPTURE_UNSUPPORTED : SUCCESS; }
Status cuEventRecord(Event* event, Stream* stream) { return answer(event, Event{stream, stream->capture}); }

Status cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
    if (Graph* graph = event->capture) {
        if (!stream->capture) graph->forked.insert(stream);
        stream->capture = graph;
        graph->unjoined.erase(event->stream);
    }
    return SUCCESS;
}

Status cuStreamBeginCapture_v2(Stream* stream, int) {
    return stream->capture ? CAPTURE_UNSUPPORTED : answer(&stream->capture, new Graph);
}

Status cuStreamEndCapture(Stream* stream, Graph** out) {
    Graph* graph = stream->capture;
    stream->capture = nullptr;
    for (Stream* forked : graph->forked) forked->capture = nullptr;
    if (graph->unjoined.empty()) return answer(out, graph);
    delete graph;
    return CAPTURE_UNJOINED;
}

Status cuGraphInstantiateWithFlags(Graph** out, Graph* graph, unsigned long long) {
    return answer(out, new Graph(*graph));
}
Status cuGraphDestroy(Graph* graph) { return destroy(graph); }
Status cuGraphExecDestroy(Graph* graph) { return destroy(graph); }

Status cuGraphLaunch(Graph* graph, Stream* stream) {
    if (stream->capture) return CAPTURE_UNSUPPORTED;
    return submit(stream, [=] {
        for (const Work& step : graph->steps) step();
    });
}

// The first line of the PTX names its source, which was compiled into a library beside this one.
Status cuModuleLoadData(void** module, const char* ptx) {
    char name[64];
    Dl_info self;
    if (sscanf(ptx, "// Generated from %63[a-z0-9_]", name) != 1) return INVALID_VALUE;
    dladdr(&the_context, &self);
    const std::string path = self.dli_fname;
    *module = dlopen((path.substr(0, path.rfind('/')) + "/kernels/" + name + ".so").c_str(), RTLD_NOW);
    if (!*module) fprintf(stderr, "emulated GPU: %s\n", dlerror());
    return *module ? SUCCESS : FILE_NOT_FOUND;
}

Status cuModuleGetFunction(Function** function, void* module, const char* name) {
    const void* kernel = dlsym(module, (std::string("emulated_") + name).c_str());
    return kernel ? answer(function, new Function{static_cast<const Kernel*>(kernel)}) : NOT_FOUND;
}

Status cuFuncSetAttribute(Function* function, int attribute, int value) {
    constexpr int MAX_DYNAMIC_SHARED = 8, PREFERRED_CARVEOUT = 9;
    if (attribute == PREFERRED_CARVEOUT) return value < -1 || value > 100 ? INVALID_VALUE : SUCCESS;
    return attribute != MAX_DYNAMIC_SHARED || value > MAX_SHARED ? INVALID_VALUE
                                                                 : answer(&function->shared_limit, value);
}

Status cuLaunchKernel(Function* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                      unsigned bz, unsigned shared_bytes, Stream* stream, char** arguments, void**) {
    const uint64_t threads = uint64_t(bx) * by * bz;
    if (!gx || !gy || !gz || gx >> 31 || gy >> 16 || gz >> 16) return INVALID_VALUE;
    if (!threads || threads > 1024 || bz > 64 || shared_bytes > function->shared_limit) return INVALID_VALUE;
    const Kernel* kernel = function->kernel;
    std::vector<std::vector<char>> values;
    for (int i = 0; i < kernel->argument_count; ++i)
        values.emplace_back(arguments[i], arguments[i] + kernel->argument_sizes[i]);
    return submit(stream, [=]() mutable {
        std::vector<void*> pointers;
        for (auto& value : values) pointers.push_back(value.data());
        run_grid(*kernel, {gx, gy, gz}, {bx, by, bz}, shared_bytes, pointers.data());
    });
}

}  // extern "C"
