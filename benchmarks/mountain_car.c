/* Tile-coded Sarsa(lambda) on Mountain Car, tuned by hand. It prints the nanoseconds per agent-step,
 * and the mean length of the episodes in the second half of the runs.
 *
 * What makes it fast: 32-bit floats, a vector for the three actions, lazy traces (a weight is
 * held + credit * total), and eight runs that take turns.
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { RUNS = 8, BATCHES = 4, STEPS = 100000, GRIDS = 8, FEATURES = GRIDS * 81 };
typedef float Row __attribute__((vector_size(16)));
typedef int Tiles __attribute__((vector_size(32)));
typedef float Offsets __attribute__((vector_size(32)));

static struct Learner {
    _Alignas(64) Row held[FEATURES], credit[FEATURES];
    Tiles active;
    float total, scale, taken;
} learners[RUNS];
static float position[RUNS], velocity[RUNS];
static int action[RUNS];
static uint64_t generator = 1;

static float chance(void) {
    generator = generator * 6364136223846793005u + 1442695040888963407u;
    return (int)(generator >> 40) / 16777216.f;
}

static void fold_in(struct Learner *l, float fade) {
    float total = l->total, *held = (float *)l->held, *credit = (float *)l->credit;
    for (int cell = 0; cell < 4 * FEATURES; cell++) {
        held[cell] += credit[cell] * total;
        credit[cell] *= fade;
    }
    l->total = 0;
    l->scale = 1;
}

static void find_tiles(int run) {
    const Offsets across = {0, 1, 2, 3, 4, 5, 6, 7}, up = {0, 3, 6, 1, 4, 7, 2, 5};
    Tiles column = __builtin_convertvector(across / 8 + (position[run] + 1.2f) * (8 / 1.7f), Tiles);
    Tiles row = __builtin_convertvector(up / 8 + (velocity[run] + 0.07f) * (8 / 0.14f), Tiles);
    learners[run].active = (Tiles){0, 1, 2, 3, 4, 5, 6, 7} * 81 + column * 9 + row;
}

/* Picks the run's next action, and returns its value. */
static float pick(int run) {
    struct Learner *l = &learners[run];
    Row held = {0}, credit = {0};
    for (int g = 0; g < GRIDS; g++) {
        held += l->held[l->active[g]];
        credit += l->credit[l->active[g]];
    }
    Row values = held + credit * l->total;
    int a = values[1] > values[0];
    a = values[2] > fmaxf(values[0], values[1]) ? 2 : a;
    action[run] = chance() < 0.01f ? (int)(3 * chance()) : a;
    return values[action[run]];
}

static void replace_traces(int run) {
    static const Row chosen[3] = {{1}, {0, 1}, {0, 0, 1}};
    struct Learner *l = &learners[run];
    Row values = {0}, mask = chosen[action[run]];
    float total = l->total, full = 1 / l->scale;
    for (int g = 0; g < GRIDS; g++) {
        int f = l->active[g];
        Row held = l->held[f], credit = l->credit[f], gain = (full - credit) * mask;
        values += held + credit * total;
        l->held[f] = held - gain * total;
        l->credit[f] = credit + gain;
    }
    l->taken = values[action[run]];
}

static void begin_episode(int run) {
    position[run] = 0.2f * chance() - 0.6f;
    velocity[run] = 0;
    fold_in(&learners[run], 0);
    find_tiles(run);
    pick(run);
}

int main(void) {
    long late = 0;
    clock_t began = clock();
    for (int batch = 0; batch < BATCHES; batch++) {
        memset(learners, 0, sizeof learners);
        for (int run = 0; run < RUNS; run++) begin_episode(run);
        for (int t = 0; t < STEPS; t++) {
            for (int run = 0; run < RUNS; run++) replace_traces(run);
#pragma GCC unroll 1
            for (int run = 0; run < RUNS; run++) {
                float v = velocity[run] + 0.001f * (action[run] - 1) - 0.0025f * cosf(3 * position[run]);
                v = fmaxf(-0.07f, fminf(0.07f, v));
                position[run] = fminf(0.5f, fmaxf(-1.2f, position[run] + v));
                velocity[run] = position[run] > -1.2f ? v : 0;
            }
            for (int run = 0; run < RUNS; run++) find_tiles(run);
            for (int run = 0; run < RUNS; run++) {
                struct Learner *l = &learners[run];
                int ended = position[run] >= 0.5f;
                l->total += 0.0625f * ((ended ? 0 : pick(run)) - 1 - l->taken) * l->scale;
                l->scale *= 0.9f;
                if (ended) {
                    late += t >= STEPS / 2;
                    begin_episode(run);
                } else if (l->scale < 1e-3f) {
                    fold_in(l, l->scale);
                }
            }
        }
    }
    double steps = (double)BATCHES * RUNS * STEPS;
    printf("%.1f %.1f\n", 1e9 * (clock() - began) / CLOCKS_PER_SEC / steps, steps / 2 / late);
}
