/* Usage: frames MICROSECONDS FILE [ARG...]
 * Runs FILE as a game would, with that budget in each frame. A frame's length is the lesser of the
 * wall-clock and the CPU time of its call, so a busy machine does not lengthen it. */
#include "../embedding/clock.h"

#include <math.h>
#include <tally/tally.h>

static double wall_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static tally_value finish(tally_vm *vm, void *data, const tally_value *args, size_t count) {
    (void)args, (void)count;
    *(bool *)data = true;
    return tally_void(vm);
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    uint64_t budget = strtoull(argv[1], NULL, 10) * 1000;
    tally_vm *vm;
    tally_vm_options options = TALLY_VM_OPTIONS;
    options.command_line = (const char *const *)argv + 2;
    insist(tally_vm_open(&options, &vm) == TALLY_OK, "opening the VM");
    bool is_finished = false;
    tally_define(vm, "finish", tally_procedure(vm, "finish", finish, &is_finished, 0, 0));
    tally_value program;
    tally_eval(vm, "(lambda () (dynamic-wind void (lambda () (load (car (command-line)))) finish))",
               &program);
    insist(!tally_is_none(tally_spawn(vm, tally_root_custodian(vm), program, NULL, 0)),
           "starting the program");

    double longest = 0;
    long frames = 0, late_frames = 0;
    while (!is_finished) {
        double wall = wall_nanoseconds(), cpu = cpu_nanoseconds();
        tally_status status = tally_run_for(vm, budget, TALLY_UNLIMITED);
        double length = fmin(wall_nanoseconds() - wall, cpu_nanoseconds() - cpu);
        insist(status == TALLY_OK || status == TALLY_UNFINISHED, "running a frame");
        longest = fmax(longest, length);
        frames += status == TALLY_UNFINISHED;
        late_frames += length > 2 * (double)budget;
    }
    tally_vm_close(vm);
    printf("frames %ld\nlate-frames %ld\nlongest-frame-ms %f\n", frames, late_frames,
           longest / 1e6);
    return 0;
}
