#pragma once

struct Particle {
    float3 position;
    float3 velocity;
    float mass;
    /// False once it has left the simulated space.
    bool alive;
};

struct Physics {
    float time_step;
    /// Added to each squared distance, which keeps close encounters finite.
    float softening;
    /// The radius of the simulated space.
    float radius;
};

__device__ inline float3 plus(float3 a, float factor, float3 b) {
    return {a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z};
}

__device__ inline float length_squared(float3 a) { return a.x * a.x + a.y * a.y + a.z * a.z; }
