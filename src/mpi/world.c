#include "mpi/world.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define ENDED "has ended"

/* How long a rank that has failed for good waits for the others to hear of it. */
enum { GRACE_SECONDS = 3 };

/* MPI belongs to the process, so all Lua states share these. */
static World world;
static pid_t owner;
static int exit_status;

/* What an agreement adds up. */
enum { FAILURES, CALLS, PLANS, BALANCE, SUMS };

typedef struct RankNote {
  char text[NOTE_SIZE];
} RankNote;

uint64_t world_hash(const void *bytes, size_t n) { return XXH3_64bits(bytes, n); }

static RankNote hear(const World *w, int rank, const char *own) {
  RankNote note = {""};
  if (rank == w->rank) snprintf(note.text, sizeof note.text, "%s", own);
  MPI_Bcast(note.text, NOTE_SIZE, MPI_CHAR, rank, w->comm);
  return note;
}

static int first_rank(const World *w, bool is_candidate) {
  int rank = is_candidate ? w->rank : w->size - 1;
  MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_MIN, w->comm);
  return rank;
}

static void tell_failure(const World *w, RankReport report, int failures, Verdict *v) {
  char others[40] = "";
  int rank = first_rank(w, report.failure != NULL);
  if (failures > 1) snprintf(others, sizeof others, " and %d more", failures - 1);
  RankNote note = hear(w, rank, report.failure ? report.failure : "");
  snprintf(v->text, sizeof v->text, "rank %d%s: %s", rank, others, note.text);
}

static void tell_difference(const World *w, RankReport report, uint64_t call, Verdict *v) {
  uint64_t first = call;
  MPI_Bcast(&first, 1, MPI_UINT64_T, 0, w->comm);
  int rank = first_rank(w, call != first);
  RankNote ours = hear(w, 0, report.call), theirs = hear(w, rank, report.call);
  snprintf(v->text, sizeof v->text,
           "every rank must make the same calls, but rank 0 %s, and rank %d %s", ours.text, rank,
           theirs.text);
}

static void end_job(void) {
  fprintf(stderr, "perilune.mpi: rank %d has failed, and is ending the job\n", world.rank);
  MPI_Abort(world.comm, exit_status);
}

/* MPI waits by spinning, and a rank that has ended may wait for long. */
static void wait_idly(MPI_Request *request) {
  double start = MPI_Wtime();
  for (int done; MPI_Test(request, &done, MPI_STATUS_IGNORE), !done;) {
    if (exit_status && MPI_Wtime() - start > GRACE_SECONDS) end_job();
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  }
}

/* Hashes that all agree add up to `size` times any one of them. */
static bool agree(const World *w, RankReport report, bool leaving, Verdict *v) {
  uint64_t call = world_hash(report.call, strlen(report.call)), size = (uint64_t)w->size;
  uint64_t sums[SUMS] = {report.failure != NULL, call, report.plan, report.balance};
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, sums, SUMS, MPI_UINT64_T, MPI_SUM, w->comm, &request);
  if (leaving) wait_idly(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (sums[FAILURES]) tell_failure(w, report, (int)sums[FAILURES], v);
  else if (sums[CALLS] != call * size) tell_difference(w, report, call, v);
  else if (sums[PLANS] == report.plan * size && !sums[BALANCE]) return true;
  else
    snprintf(v->text, sizeof v->text, "every rank %s, but with different arguments", report.call);
  return false;
}

bool world_agree(const World *w, RankReport report, Verdict *v) {
  return agree(w, report, false, v);
}

/* MPI_Finalize calls this first. A rank that has ended spoils every agreement until all have. */
static int leave(MPI_Comm self, int key, void *value, void *state) {
  Verdict v;
  (void)self, (void)key, (void)value, (void)state;
  fflush(NULL);
  while (!agree(&world, (RankReport){.call = ENDED}, true, &v)) continue;
  return MPI_Comm_free(&world.comm);
}

static bool is_finalized(void) {
  int finalized;
  MPI_Finalized(&finalized);
  return finalized;
}

/* A forked child is no rank. */
static void finalize(int status, void *unused) {
  (void)unused;
  exit_status = status;
  if (getpid() == owner && !is_finalized()) MPI_Finalize();
}

/* A process that mpirun did not start needs no daemon, since it spawns nothing. */
static void initialize(void) {
  int provided;
  setenv("OMPI_MCA_ess_singleton_isolated", "1", false);
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
  owner = getpid();
  on_exit(finalize, NULL);
}

/* The ranks add up, for each core, how many of them may run on it. */
static void count_sharers(World *w, MPI_Comm node) {
  cpu_set_t set;
  int users[CPU_SETSIZE];
  bool masked = sched_getaffinity(0, sizeof set, &set) == 0;
  for (int k = 0; k < CPU_SETSIZE; k++) users[k] = !masked || CPU_ISSET(k, &set);
  MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, node);
  w->cores = masked ? CPU_COUNT(&set) : CPU_SETSIZE;
  for (int k = 0; k < CPU_SETSIZE; k++)
    if ((!masked || CPU_ISSET(k, &set)) && users[k] > w->sharers) w->sharers = users[k];
}

static void survey_node(World *w) {
  MPI_Comm node;
  MPI_Comm_split_type(w->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &w->turn);
  MPI_Comm_size(node, &w->neighbours);
  count_sharers(w, node);
  MPI_Comm_free(&node);
}

static void start(void) {
  int initialized, key;
  MPI_Initialized(&initialized);
  if (!initialized) initialize();
  MPI_Comm_dup(MPI_COMM_WORLD, &world.comm);
  MPI_Comm_set_errhandler(world.comm, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(world.comm, &world.rank);
  MPI_Comm_size(world.comm, &world.size);
  survey_node(&world);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

/* Below MPI_THREAD_SERIALIZED, only the thread that started MPI may call it. */
static bool may_call(void) {
  int initialized, level, is_main;
  MPI_Initialized(&initialized);
  if (!initialized) return true;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  return is_main || level >= MPI_THREAD_SERIALIZED;
}

const World *world_open(const char **reason) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  *reason = NULL;
  if (is_finalized()) *reason = "the host has finalized MPI";
  else if (!may_call())
    *reason = "only the thread that started MPI may use it; start it with MPI_THREAD_SERIALIZED";
  if (*reason) return NULL;
  pthread_once(&once, start);
  return &world;
}
