/* Times OURS, a function of HEADER, and CasADi's `peer` in turn, on TICKS points. It reads the states and the controls
 * from standard input, prints the least nanoseconds of a call of each, and writes our outputs to standard error. */

#include <stdio.h>
#include <time.h>

#include HEADER

int peer(const double **arguments, double **results, long long *integers, double *reals, int memory);

static double x[TICKS][STATES], u[TICKS][CONTROLS], a[TICKS][STATES * STATES], b[TICKS][STATES * CONTROLS];
static char workspace[WORKSPACE];

static int ours(void) {
    return OURS(x[0], u[0], a[0], b[0], workspace);
}

static int theirs(void) {
    int status = 0;
    for (int tick = 0; tick < TICKS; tick++) {
        const double *arguments[] = {x[tick], u[tick]};
        double *results[] = {a[tick], b[tick]};
        status |= peer(arguments, results, NULL, NULL, 0);
    }
    return status;
}

static double nanoseconds(int (*call)(void)) {
    const int calls = 2000 / TICKS;
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int n = 0; n < calls; n++) call();
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / calls;
}

int main(void) {
    if (!fread(x, sizeof x, 1, stdin) || !fread(u, sizeof u, 1, stdin) || theirs() || ours()) return 1;
    fwrite(a, sizeof a, 1, stderr);
    fwrite(b, sizeof b, 1, stderr);
    double least[] = {1e30, 1e30};
    for (int round = 0; round < 100; round++) {
        double time = nanoseconds(round % 2 ? theirs : ours);
        if (time < least[round % 2]) least[round % 2] = time;
    }
    printf("%f %f\n", least[0], least[1]);
}
