#pragma once

__device__ inline int step_of(int index) { return START + 10 * index; }
