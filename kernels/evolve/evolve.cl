/*
 * Differential evolution on a device, with a team (common/team.h) for each member of each run.
 *
 * The host defines DIMENSION, TEAM_SIZE and TEAMS, the teams in a work-group; and either
 * CEC_FUNCTION, or EVOLVE_SIGN and a user's objective(). Fifty runs of a hundred members would leave most
 * of a large GPU idle at a work-item each, so a CEC function has one for each coordinate. That also
 * makes every access to a member one run of memory.
 *
 * Teams past the end repeat the last one's work and store nothing, so that all meet each barrier.
 */
#define EVOLVE_KERNEL __kernel __attribute__((reqd_work_group_size(TEAMS * TEAM_SIZE, 1, 1))) void

#ifdef CEC_FUNCTION

typedef double evolve_data;

/* Local memory can only be declared in a kernel itself. The room follows the point. */
#define DECLARE_POINT(name)                                                       \
    __local double rooms[TEAMS][(1 + CEC_ROOM_VECTORS) * TEAM_PADDED(DIMENSION)]; \
    __local double *name = rooms[get_local_id(0) / TEAM_SIZE]

SHARED double evolve_value(__global const evolve_data *data, __local double *point)
{
    return cec_value(CEC_FUNCTION, DIMENSION, data, point, point + TEAM_PADDED(DIMENSION));
}

#else

typedef struct parameter_range evolve_data;

/* A user's function is plain serial code, so its team is one work-item. */
#define DECLARE_POINT(name) double name[DIMENSION]

double objective(const double *x);

SHARED double evolve_value(__global const evolve_data *data, const double *point)
{
    double values[DIMENSION];
    for (int i = 0; i < DIMENSION; i++)
        values[i] = parameter_value(data[i], point[i]);
    return EVOLVE_SIGN * objective(values);
}

#endif

/* The values of rows `first` to `end`. */
EVOLVE_KERNEL evolve_evaluate(uint first, uint end, __global const evolve_data *restrict data,
                              __global const double *restrict points,
                              __global double *restrict values)
{
    DECLARE_POINT(point);
    uint team = first + get_global_id(0) / TEAM_SIZE, row = min(team, end - 1);
    foreach (i, DIMENSION)
        point[i] = points[row * DIMENSION + i];
    double value = evolve_value(data, point);
    if (team < end && get_local_id(0) % TEAM_SIZE == 0)
        values[row] = value;
}

/*
 * A generation of DE or jDE, as evolve/population.c makes it, for rows `first` to `end` of all the
 * runs' members. It reads one copy of them and writes the other. Only the first `due` members of a
 * run may change. `box` holds the lower bounds and then the upper.
 */
EVOLVE_KERNEL
evolve_generation(uint first, uint end, __global const evolve_data *restrict data,
                  __global const double *restrict box, __global const uint *restrict run_keys,
                  uint population, uint adaptive, uint generation, uint due,
                  __global const double *restrict members,
                  __global const struct standing *restrict standings,
                  __global double *restrict next_members,
                  __global struct standing *restrict next_standings)
{
    DECLARE_POINT(trial);
    uint team = first + get_global_id(0) / TEAM_SIZE, row = min(team, end - 1);
    uint run = row / population, member = row - run * population;
    uint key = trial_key(run_keys[run], generation, member);

    struct standing standing = standings[row], tried = standing;
    if (adaptive && generation > 0)
        tried.control = renewed(standing.control, key);
    struct donors donors = draw_donors(key, member, population);
    struct crossing crossing = draw_crossing(key, tried.control.crossover, DIMENSION);
    __global const double *own = members + run * population * DIMENSION;
    foreach (i, DIMENSION) {
        double parent = own[member * DIMENSION + i];
        double step = own[donors.plus * DIMENSION + i] - own[donors.minus * DIMENSION + i];
        double mutant = own[donors.base * DIMENSION + i] + tried.control.scale * step;
        trial[i] = generation > 0 ? crossed(crossing, i, parent, mutant, box[i], box[DIMENSION + i])
                                  : parent;
    }

    tried.value = fitness(evolve_value(data, trial));

    if (team >= end)
        return;
    bool won = member < due && tried.value <= standing.value;
    foreach (i, DIMENSION)
        next_members[row * DIMENSION + i] = won ? trial[i] : members[row * DIMENSION + i];
    if (get_local_id(0) % TEAM_SIZE == 0)
        next_standings[row] = won ? tried : standings[row];
}
