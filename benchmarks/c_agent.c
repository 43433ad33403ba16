/* The paper's agent in C with explicit vectors: the yardstick for the engine. Prints nanoseconds
 * per agent-step, then the mean return. The sine is tabulated, and nothing is checked. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#ifdef __AVX512F__
#define LANES 8
#elif defined __AVX__
#define LANES 4
#else
#define LANES 2
#endif
#define STEPS 20000
#define TILE 32
#define TILES 175
#define EACH(k) _Pragma("GCC unroll 3") for (int k = 0; k < 3; k++)

typedef double real __attribute__((vector_size(8 * LANES)));
typedef int64_t mask __attribute__((vector_size(8 * LANES)));
typedef uint64_t word __attribute__((vector_size(8 * LANES)));

typedef struct {
  real epsilon, beta_0, alpha_p, alpha_c, gamma_p, gamma_c, fade_p, fade_c;
  real predictions[3], values[3], trace_p[3], trace_c[3], counts[2];
  real action, tau, xi, mean, squares, total;
  word key;
} Agents;

static const real zero;

static inline real when(mask chosen, real yes, real no) {
  return (real)((chosen & (mask)yes) | (~chosen & (mask)no));
}
static inline real larger(real a, real b) { return when(a > b, a, b); }
static inline real at(real action, const real options[3]) {
  return when(action == 0, options[0], when(action == 1, options[1], options[2]));
}
static inline real uniform(word bits) { return (real)(bits >> 12 | 1023ULL << 52) - 1; }
static inline word splitmix(word x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}
static inline void learn(real values[3], real trace[3], real action, real change, real decay) {
  EACH(k) {
    real credit = when(action == (double)k, zero + 1, trace[k]);
    values[k] += change * credit;
    trace[k] = credit * decay;
  }
}

static inline void step(Agents *a, uint64_t n, double sine, double per_n, double per_df) {
  const uint64_t stride = 0x9E3779B97F4A7C15;
  word bits = splitmix(a->key + 2 * n * stride);
  real pays[3] = {2 * uniform(splitmix(a->key + (2 * n + 1) * stride)) - 1, zero + sine, zero};
  real action = a->action, reward = at(action, pays);

  real best = larger(a->values[0], larger(a->values[1], a->values[2])), eligible[3];
  real floor = when(uniform(bits) < a->epsilon, zero - INFINITY, best);
  EACH(k) eligible[k] = when(a->values[k] >= floor, zero + 1, zero);
  real rank = uniform(bits << 32) * (eligible[0] + eligible[1] + eligible[2]);
  real next = when(rank < eligible[0], zero, when(rank < eligible[0] + eligible[1], zero + 1, zero + 2));

  real delta = reward + a->gamma_p * at(next, a->predictions) - at(action, a->predictions);
  learn(a->predictions, a->trace_p, action, a->alpha_p * delta, a->fade_p);

  real deviation = delta - a->mean;
  a->tau += a->beta_0 * (1 - a->tau);
  a->xi += a->beta_0 / a->tau * (delta - a->xi);
  a->mean += deviation * per_n;
  a->squares += deviation * (delta - a->mean);
  real curiosity = (real)((mask)(a->xi / (a->squares * per_df + 1e-4)) & INT64_MAX);

  real error = curiosity + a->gamma_c * best - at(action, a->values);
  real decay = when(at(next, a->values) == best, a->fade_c, zero);
  learn(a->values, a->trace_c, action, a->alpha_c * error, decay);

  a->counts[0] += when(action == 0, zero + 1, zero);
  a->counts[1] += when(action == 1, zero + 1, zero);
  a->total += reward;
  a->action = next;
}

Agents agents[TILES][TILE / LANES];
double sines[STEPS];

int main(void) {
  for (int n = 1; n <= STEPS; n++) sines[n - 1] = sin(0.001 * n);
  for (int run = 0; run < TILES * TILE; run++) {
    Agents *a = &agents[run / TILE][run % TILE / LANES];
    a->epsilon = a->beta_0 = zero + 0.5;
    a->alpha_p = a->alpha_c = zero + 0.51;
    a->gamma_p = a->gamma_c = zero + 0.49;
    a->fade_p = a->fade_c = zero + 0.49 * 0.49;
    a->key[run % LANES] = splitmix((word){run + 1})[0];
    a->action[run % LANES] = run % 3;
  }
  clock_t began = clock();
  for (int tile = 0; tile < TILES; tile++)
    for (int n = 1; n <= STEPS; n++)
      for (int v = 0; v < TILE / LANES; v++)
        step(&agents[tile][v], n, sines[n - 1], 1.0 / n, n > 1 ? 1.0 / (n - 1) : 0);
  double seconds = (double)(clock() - began) / CLOCKS_PER_SEC, sum = 0;
  for (int run = 0; run < TILES * TILE; run++)
    sum += agents[run / TILE][run % TILE / LANES].total[run % LANES];
  printf("%f %f\n", seconds * 1e9 / STEPS / TILES / TILE, sum / TILES / TILE);
}
