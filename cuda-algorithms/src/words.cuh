// Elements as unsigned words, so that one instance of a kernel serves many types.
#pragma once

typedef unsigned long long u64;

template <int BYTES> struct Unsigned;
template <> struct Unsigned<1> { typedef unsigned char type; };
template <> struct Unsigned<2> { typedef unsigned short type; };
template <> struct Unsigned<4> { typedef unsigned type; };
template <> struct Unsigned<8> { typedef u64 type; };

// Reads element `index` of an array of unsigned words of 1, 2, 4 or 8 bytes.
__device__ inline u64 load_word(const void *words, u64 index, unsigned bytes) {
    if (bytes == 8) return static_cast<const u64 *>(words)[index];
    if (bytes == 4) return static_cast<const unsigned *>(words)[index];
    if (bytes == 2) return static_cast<const unsigned short *>(words)[index];
    return static_cast<const unsigned char *>(words)[index];
}

// Writes the low bytes of `word` to element `index` of such an array.
__device__ inline void store_word(void *words, u64 index, unsigned bytes, u64 word) {
    if (bytes == 8) static_cast<u64 *>(words)[index] = word;
    else if (bytes == 4) static_cast<unsigned *>(words)[index] = word;
    else if (bytes == 2) static_cast<unsigned short *>(words)[index] = word;
    else static_cast<unsigned char *>(words)[index] = word;
}
