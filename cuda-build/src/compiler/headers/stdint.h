#include <limits.h>
#ifdef __LP64__
#define __CK_INT64 long
#define INT64_C(x) x##L
#define UINT64_C(x) x##UL
#else
#define __CK_INT64 long long
#define INT64_C(x) x##LL
#define UINT64_C(x) x##ULL
#endif

// The fast types are as in the toolkit's <cuda/std/cstdint>, which declares them again.
#define __CK_INTEGERS(bits, type) \
    typedef signed type int##bits##_t, int_least##bits##_t, int_fast##bits##_t; \
    typedef unsigned type uint##bits##_t, uint_least##bits##_t, uint_fast##bits##_t; \
    namespace std { \
    using ::int##bits##_t; using ::int_least##bits##_t; using ::int_fast##bits##_t; \
    using ::uint##bits##_t; using ::uint_least##bits##_t; using ::uint_fast##bits##_t; \
    }
__CK_INTEGERS(8, char)
__CK_INTEGERS(16, short)
__CK_INTEGERS(32, int)
__CK_INTEGERS(64, __CK_INT64)
typedef int64_t intptr_t, intmax_t;
typedef uint64_t uintptr_t, uintmax_t;
namespace std {
using ::intptr_t; using ::intmax_t; using ::uintptr_t; using ::uintmax_t;
}

#define INT8_C(x) x
#define UINT8_C(x) x
#define INT8_MAX 127
#define INT8_MIN (-127 - 1)
#define UINT8_MAX 255
#define INT16_C(x) x
#define UINT16_C(x) x
#define INT16_MAX 32767
#define INT16_MIN (-32767 - 1)
#define UINT16_MAX 65535
#define INT32_C(x) x
#define UINT32_C(x) x##U
#define INT32_MAX 2147483647
#define INT32_MIN (-2147483647 - 1)
#define UINT32_MAX 4294967295U
#define INT64_MAX INT64_C(9223372036854775807)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX UINT64_C(18446744073709551615)
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define INTMAX_MIN INT64_MIN
#define INTMAX_MAX INT64_MAX
#define PTRDIFF_MIN INT64_MIN
#define PTRDIFF_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define SIZE_MAX UINT64_MAX
