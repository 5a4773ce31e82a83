#include <stddef.h>
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
#define RAND_MAX 2147483647
namespace std {
using ::abs; using ::labs; using ::llabs; using ::malloc; using ::free;
}
