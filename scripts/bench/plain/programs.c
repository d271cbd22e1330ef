/* The programs of programs.lua in C. Each makes its own inputs, writes its result to `out`, which
   has room for any, and gives the number of elements. */
#include <math.h>
#include <stdbool.h>
#include <string.h>

#define SWAP(T, a, b)                                                                              \
  do {                                                                                             \
    T kept = a;                                                                                    \
    (a) = b;                                                                                       \
    (b) = kept;                                                                                    \
  } while (0)

static double draw(long *seed) {
  *seed = *seed * 16807 % 2147483647;
  return (double)*seed / 2147483647;
}

static void fill(double *x, long n, long seed) {
  for (long i = 0; i < n; i++) x[i] = draw(&seed);
}

typedef struct Vector {
  double x, y, z;
} Vector;

static Vector add(Vector a, Vector b) { return (Vector){a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vector sub(Vector a, Vector b) { return (Vector){a.x - b.x, a.y - b.y, a.z - b.z}; }
static Vector scale(Vector a, double s) { return (Vector){a.x * s, a.y * s, a.z * s}; }
static double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Vector unit(Vector a) { return scale(a, 1 / sqrt(dot(a, a))); }

long nbody_records(double *out) {
  enum { N = 8, STEPS = 20000 };
  const double dt = 1e-4;
  struct {
    Vector at, speed;
    double mass;
  } b[N] = {0};
  long seed = 1;
  for (int i = 0; i < N; i++) {
    b[i].at.x = 10 * draw(&seed);
    b[i].at.y = 10 * draw(&seed);
    b[i].at.z = 10 * draw(&seed);
    b[i].mass = draw(&seed);
  }
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < N; i++)
      for (int j = i + 1; j < N; j++) {
        Vector d = sub(b[i].at, b[j].at);
        double square = dot(d, d) + 0.01, pull = dt / (square * sqrt(square));
        b[i].speed = sub(b[i].speed, scale(d, b[j].mass * pull));
        b[j].speed = add(b[j].speed, scale(d, b[i].mass * pull));
      }
    for (int i = 0; i < N; i++) b[i].at = add(b[i].at, scale(b[i].speed, dt));
  }
  *out = b[0].at.x + b[0].at.y + b[0].at.z;
  return 1;
}

static double entry(int i, int j) { return 1 / ((double)((i + j) * (i + j + 1)) / 2 + i + 1); }

static void times(int n, bool transposed, const double *x, double *y) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++) sum += (transposed ? entry(j, i) : entry(i, j)) * x[j];
    y[i] = sum;
  }
}

long spectral_norm(double *out) {
  enum { N = 300 };
  double u[N], v[N], t[N], uv = 0, vv = 0;
  for (int i = 0; i < N; i++) u[i] = 1;
  for (int round = 0; round < 10; round++) {
    times(N, false, u, t);
    times(N, true, t, v);
    times(N, false, v, t);
    times(N, true, t, u);
  }
  for (int i = 0; i < N; i++) {
    uv += u[i] * v[i];
    vv += v[i] * v[i];
  }
  *out = sqrt(uv / vv);
  return 1;
}

static void reverse(int *list, int first, int last) {
  for (; first < last; first++, last--) SWAP(int, list[first], list[last]);
}

static bool next_permutation(int *p, int n) {
  int i = n - 2, j = n - 1;
  while (i >= 0 && p[i] > p[i + 1]) i--;
  if (i < 0) return false;
  while (j > i && p[j] < p[i]) j--;
  SWAP(int, p[i], p[j]);
  reverse(p, i + 1, n - 1);
  return true;
}

long fannkuch(double *out) {
  enum { N = 9 };
  int p[N], q[N], most = 0, total = 0;
  for (int i = 0; i < N; i++) p[i] = i;
  do {
    int flips = 0;
    for (memcpy(q, p, sizeof q); q[0] != 0; flips++) reverse(q, 0, q[0]);
    most = flips > most ? flips : most;
    total += flips;
  } while (next_permutation(p, N));
  out[0] = most;
  out[1] = total;
  return 2;
}

long sieve(double *out) {
  enum { N = 2000000 };
  static bool is_prime[N + 1];
  long count = 0;
  memset(is_prime, true, sizeof is_prime);
  for (long i = 2; i <= N; i++) {
    if (!is_prime[i]) continue;
    out[count++] = (double)i;
    for (long multiple = i * i; multiple <= N; multiple += i) is_prime[multiple] = false;
  }
  return count;
}

enum { QUEENS = 10 };

typedef struct Board {
  bool column[QUEENS], rising[2 * QUEENS], falling[2 * QUEENS];
} Board;

static long place(Board *b, int row) {
  if (row == QUEENS) return 1;
  long found = 0;
  for (int c = 0; c < QUEENS; c++) {
    if (b->column[c] || b->rising[row + c] || b->falling[row - c + QUEENS]) continue;
    b->column[c] = b->rising[row + c] = b->falling[row - c + QUEENS] = true;
    found += place(b, row + 1);
    b->column[c] = b->rising[row + c] = b->falling[row - c + QUEENS] = false;
  }
  return found;
}

long queens(double *out) {
  *out = (double)place(&(Board){0}, 0);
  return 1;
}

static void sift_down(double *heap, long parent, long count) {
  double value = heap[parent];
  for (long child; (child = 2 * parent + 1) < count; parent = child) {
    if (child + 1 < count && heap[child] < heap[child + 1]) child++;
    if (value >= heap[child]) break;
    heap[parent] = heap[child];
  }
  heap[parent] = value;
}

long heap_sort(double *out) {
  enum { N = 100000 };
  fill(out, N, 2);
  for (long parent = N / 2 - 1; parent >= 0; parent--) sift_down(out, parent, N);
  for (long last = N - 1; last > 0; last--) {
    SWAP(double, out[0], out[last]);
    sift_down(out, 0, last);
  }
  return N;
}

long table_product(double *out) {
  static const long n = 200;
  double *a = out + n * n, *b = a + n * n;
  fill(a, n * n, 3);
  fill(b, n * n, 4);
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      double sum = 0;
      for (long k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      out[i * n + j] = sum;
    }
  return n * n;
}

static void transform(int n, double *re, double *im, int sign) {
  for (int i = 0, j = 0; i < n - 1; i++) {
    if (i < j) {
      SWAP(double, re[i], re[j]);
      SWAP(double, im[i], im[j]);
    }
    int bit = n / 2;
    for (; bit <= j; bit /= 2) j -= bit;
    j += bit;
  }
  for (int half = 1; half < n; half *= 2) {
    double step_re = cos(M_PI / half), step_im = sign * sin(M_PI / half);
    for (int start = 0; start < n; start += 2 * half) {
      double w_re = 1, w_im = 0;
      for (int p = start, q = p + half; p < start + half; p++, q++) {
        double t_re = w_re * re[q] - w_im * im[q], t_im = w_re * im[q] + w_im * re[q];
        re[q] = re[p] - t_re;
        im[q] = im[p] - t_im;
        re[p] += t_re;
        im[p] += t_im;
        double next = w_re * step_re - w_im * step_im;
        w_im = w_re * step_im + w_im * step_re;
        w_re = next;
      }
    }
  }
}

long table_fft(double *out) {
  enum { N = 8192 };
  fill(out, N, 5);
  fill(out + N, N, 6);
  for (int round = 0; round < 15; round++) {
    transform(N, out, out + N, -1);
    transform(N, out, out + N, 1);
    for (int i = 0; i < 2 * N; i++) out[i] /= N;
  }
  return N;
}

long over_relaxation(double *out) {
  static const long n = 100;
  const double omega = 1.25;
  fill(out, n * n, 7);
  for (int sweep = 0; sweep < 200; sweep++)
    for (long i = 1; i < n - 1; i++)
      for (double *at = out + i * n + 1; at < out + i * n + n - 1; at++)
        *at = omega / 4 * (at[-n] + at[n] + at[-1] + at[1]) + (1 - omega) * *at;
  return n * n;
}

long table_lu(double *out) {
  enum { N = 300 };
  static double matrix[N][N];
  double *a[N];
  fill(matrix[0], (long)N * N, 8);
  for (int i = 0; i < N; i++) a[i] = matrix[i];
  for (int k = 0; k < N; k++) {
    int best = k;
    for (int i = k + 1; i < N; i++)
      if (fabs(a[i][k]) > fabs(a[best][k])) best = i;
    SWAP(double *, a[k], a[best]);
    for (int i = k + 1; i < N; i++) {
      double factor = a[i][k] /= a[k][k];
      for (int j = k + 1; j < N; j++) a[i][j] -= factor * a[k][j];
    }
  }
  for (long i = 0; i < N; i++) memcpy(out + i * N, a[i], sizeof matrix[0]);
  return (long)N * N;
}

long monte_carlo(double *out) {
  enum { SAMPLES = 500000 };
  double total = 0;
  for (long k = 0, seed = 9; k < SAMPLES; k++) {
    double x = draw(&seed), y = draw(&seed);
    if (x * x + y * y < 1) total += sqrt(1 - x * x - y * y);
  }
  *out = 6 * total / SAMPLES;
  return 1;
}

enum { SPHERES = 12 };

typedef struct Sphere {
  Vector centre;
  double radius;
} Sphere;

static const Sphere *nearest_hit(const Sphere *spheres, Vector origin, Vector direction,
                                 double *distance) {
  const Sphere *nearest = NULL;
  *distance = INFINITY;
  for (const Sphere *s = spheres; s < spheres + SPHERES; s++) {
    Vector toward = sub(s->centre, origin);
    double along = dot(toward, direction);
    double square = along * along - dot(toward, toward) + s->radius * s->radius;
    if (square <= 0) continue;
    double t = along - sqrt(square);
    if (t <= 1e-6 || t >= *distance) continue;
    nearest = s;
    *distance = t;
  }
  return nearest;
}

static double trace(const Sphere *spheres, Vector light, Vector origin, Vector direction,
                    int bounces) {
  double distance;
  const Sphere *sphere = nearest_hit(spheres, origin, direction, &distance);
  if (!sphere) return 0.1;
  Vector point = add(origin, scale(direction, distance)), normal = unit(sub(point, sphere->centre));
  double shade = nearest_hit(spheres, point, light, &distance) ? 0 : fmax(dot(normal, light), 0);
  if (bounces == 0) return shade;
  Vector reflected = sub(direction, scale(normal, 2 * dot(direction, normal)));
  return 0.6 * shade + 0.4 * trace(spheres, light, point, reflected, bounces - 1);
}

long ray_tracer(double *out) {
  enum { SIDE = 160 };
  Sphere spheres[SPHERES];
  long seed = 10, count = 0;
  for (Sphere *s = spheres; s < spheres + SPHERES; s++) {
    s->centre.x = 6 * draw(&seed) - 3;
    s->centre.y = 6 * draw(&seed) - 3;
    s->centre.z = 6 + 4 * draw(&seed);
    s->radius = 0.5 + draw(&seed);
  }
  Vector light = unit((Vector){1, 1, -1});
  for (int i = 1; i <= SIDE; i++)
    for (int j = 1; j <= SIDE; j++) {
      Vector direction = unit((Vector){(double)j / SIDE - 0.5, 0.5 - (double)i / SIDE, 1});
      out[count++] = trace(spheres, light, (Vector){0}, direction, 3);
    }
  return count;
}
