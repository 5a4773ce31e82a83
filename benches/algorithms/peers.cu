// CUB's side of the benchmark, on 32-bit integers. peers.rs describes the arguments and the output.
// CUB's scratch memory is allocated in advance, and its sorts write to a second buffer.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <functional>
#include <iterator>
#include <numeric>
#include <random>
#include <sstream>
#include <string>
#include <vector>

using Words = std::vector<unsigned>;

void check(cudaError_t error) {
    if (error != cudaSuccess) fprintf(stderr, "CUB's side failed: %s\n", cudaGetErrorString(error)), exit(1);
}

struct DeviceWords {
    unsigned *data;

    explicit DeviceWords(size_t len) { check(cudaMalloc(&data, len * sizeof(unsigned))); }
    explicit DeviceWords(const Words &host) : DeviceWords(host.size()) { copy(data, host.data(), host.size()); }
    DeviceWords(const DeviceWords &) = delete;
    ~DeviceWords() { cudaFree(data); }

    static void copy(unsigned *to, const unsigned *from, size_t len) {
        check(cudaMemcpy(to, from, len * sizeof(unsigned), cudaMemcpyDefault));
    }

    Words first(size_t len) const {
        Words host(len);
        copy(host.data(), data, len);
        return host;
    }
};

struct Timer {
    int warm_up_calls, timed_calls;

    // The median time of `work(scratch, bytes)` in µs. Before each call, `reset` runs to its end, and is not timed.
    template <typename Work> float median(Work work, std::function<void()> reset = [] {}) const {
        size_t bytes = 0;
        check(work(nullptr, bytes));
        DeviceWords scratch(bytes / sizeof(unsigned) + 1);
        cudaEvent_t start, end;
        check(cudaEventCreate(&start)), check(cudaEventCreate(&end));
        std::vector<float> times(warm_up_calls + timed_calls);
        for (float &milliseconds : times) {
            reset();
            check(cudaDeviceSynchronize());
            check(cudaEventRecord(start));
            check(work(scratch.data, bytes));
            check(cudaEventRecord(end));
            check(cudaEventSynchronize(end));
            check(cudaEventElapsedTime(&milliseconds, start, end));
        }
        std::sort(times.begin() + warm_up_calls, times.end());
        return times[warm_up_calls + timed_calls / 2] * 1e3f;
    }
};

struct IsOdd {
    __host__ __device__ bool operator()(unsigned x) const { return x % 2; }
};

struct Figure {
    float micros;
    bool is_right;
};

Figure time_sort(const Timer &timer, const Words &host, bool has_values) {
    const int len = host.size();
    Words host_indices(len);
    std::iota(host_indices.begin(), host_indices.end(), 0);
    DeviceWords unsorted(host), indices(host_indices), keys(len), values(len), keys_out(len), values_out(len);
    const float micros = timer.median(
        [&](void *scratch, size_t &bytes) {
            return has_values ? cub::DeviceRadixSort::SortPairs(scratch, bytes, keys.data, keys_out.data, values.data, values_out.data, len)
                              : cub::DeviceRadixSort::SortKeys(scratch, bytes, keys.data, keys_out.data, len);
        },
        // A sort in place needs this, and it decides what the cache holds.
        [&] {
            DeviceWords::copy(keys.data, unsorted.data, len);
            if (has_values) DeviceWords::copy(values.data, indices.data, len);
        });
    const Words sorted = keys_out.first(len), sources = values_out.first(has_values ? len : 0);
    auto total = [](const Words &words) { return std::accumulate(words.begin(), words.end(), 0ull); };
    auto is_source = [&](unsigned key, unsigned source) { return source < host.size() && host[source] == key; };
    return {micros, std::is_sorted(sorted.begin(), sorted.end()) && total(sorted) == total(host) &&
                        (!has_values || std::equal(sorted.begin(), sorted.end(), sources.begin(), is_source))};
}

Figure time_row(const Timer &timer, const std::string &row, const Words &host) {
    if (row == "sort" || row == "sort-pairs") return time_sort(timer, host, row == "sort-pairs");
    const int len = host.size();
    DeviceWords x(host), out(len), count(1);
    Words expected;
    float micros;
    if (row == "sum") {
        micros = timer.median([&](void *scratch, size_t &bytes) { return cub::DeviceReduce::Sum(scratch, bytes, x.data, out.data, len); });
        expected = {std::accumulate(host.begin(), host.end(), 0u)};
    } else if (row == "scan") {
        micros = timer.median([&](void *scratch, size_t &bytes) { return cub::DeviceScan::InclusiveSum(scratch, bytes, x.data, out.data, len); });
        std::partial_sum(host.begin(), host.end(), std::back_inserter(expected));
    } else if (row == "filter") {
        micros = timer.median([&](void *scratch, size_t &bytes) { return cub::DeviceSelect::If(scratch, bytes, x.data, out.data, count.data, len, IsOdd()); });
        std::copy_if(host.begin(), host.end(), std::back_inserter(expected), IsOdd());
        if (count.first(1)[0] != expected.size()) return {micros, false};
    } else {
        fprintf(stderr, "CUB's side has no row `%s`\n", row.c_str()), exit(1);
    }
    return {micros, out.first(expected.size()) == expected};
}

int main(int argc, char **argv) {
    if (argc < 5) return fprintf(stderr, "usage: peers WARM_UP_CALLS TIMED_CALLS LENGTH,... ROW...\n"), 2;
    const Timer timer = {atoi(argv[1]), atoi(argv[2])};
    std::istringstream lengths(argv[3]);
    for (std::string len; std::getline(lengths, len, ',');) {
        Words host(std::stoi(len));
        std::generate(host.begin(), host.end(), std::mt19937(1));
        for (char **row = argv + 4; *row; row++) {
            const Figure figure = time_row(timer, *row, host);
            if (!figure.is_right) return fprintf(stderr, "CUB gave a wrong result for `%s`\n", *row), 1;
            printf("%s %s CUB %f\n", *row, len.c_str(), figure.micros);
        }
    }
}
