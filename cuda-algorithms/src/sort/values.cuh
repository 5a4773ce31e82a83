#pragma once
#include "../words.cuh"

// How a sort copies a value: as `words` aligned words of `word_bytes` each. Keys alone have no words.
struct ValueLayout {
    u64 words;
    unsigned word_bytes;
    // How many neighbouring threads copy one value together, as a power of two.
    unsigned log2_threads;
};
