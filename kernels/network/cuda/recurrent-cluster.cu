/*
 * A recurrence whose weights never leave the registers, after FlashRNN (Pöppel et al., 2024).
 *
 * A cluster of blocks takes eight items through time in one direction. Each block has 32 of the
 * units. In a step its warps multiply a share of their weights on the tensor cores; a thread for
 * each unit of each item adds the shares up and runs the cell; and the results go straight into
 * the shared memory of every block of the cluster, whose barriers count the bytes in.
 */
#include "kernels/network/cuda/cells.cuh"
#include "kernels/network/cuda/hopper.cuh"

constexpr uint32_t ABREAST = 8, THREADS = ABREAST * WARP, QUARTERS = 4;

/* `to` and `barrier` are this block's own, and stand for the same places in block `rank`. */
DEVICE void send(const void *to, Mbarrier &barrier, uint32_t rank, uint4 bytes)
{
    asm volatile("{ .reg .b32 to, barrier;"
                 "mapa.shared::cluster.u32 to, %0, %2; mapa.shared::cluster.u32 barrier, %1, %2;"
                 "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 "
                 "[to], {%3, %4, %5, %6}, [barrier]; }" ::"r"(shared_address(to)),
                 "r"(shared_address(&barrier)), "r"(rank), "r"(bytes.x), "r"(bytes.y), "r"(bytes.z),
                 "r"(bytes.w)
                 : "memory");
}

template <class Cells, uint32_t BLOCKS> struct Team {
    static constexpr uint32_t width = BLOCKS * WARP, steps = width / QUARTERS / FRAGMENT;
    static constexpr uint32_t rows_ahead = 6;

    /* The spare values at the ends of rows spread those over the banks. */
    struct Shared {
        alignas(16) bf16 received[2][Cells::sent][ABREAST][width + VEC8];
        alignas(16) bf16 outgoing[ABREAST][Cells::sent][WARP];
        float shares[2][QUARTERS][Cells::products][ABREAST][WARP + 4];
        Mbarrier arrived[2];
    };

    const Cells &cells;
    Shared &shared;
    uint32_t lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, rank = blockIdx.x % BLOCKS;
    uint32_t top = warp % 2 * FRAGMENT, first_term = warp / 2 * steps * FRAGMENT;
    Unit unit = {blockIdx.y, rank *WARP + lane};
    uint32_t messages = 0; /* so far; they take turns in the two buffers */
    uint4 weights[Cells::gates][steps] = {};

    /* Two terms of the sum that one unit is given. */
    DEVICE uint32_t weight_pair(uint32_t gate, uint32_t receiver, uint32_t term) const
    {
        auto one = [&](uint32_t sender) -> uint32_t {
            uint32_t row =
                cells.column({unit.direction, Cells::backward ? sender : receiver}, gate);
            const bf16 *at =
                cells.weights + row * cells.unit_pitch + (Cells::backward ? receiver : sender);
            return max(receiver, sender) < cells.op.units ? __bfloat16_as_ushort(__ldcg(at)) : 0;
        };
        return one(term) | one(term + 1) << 16;
    }

    DEVICE void load_weights()
    {
        uint32_t row = rank * WARP + top + lane / 4;
        UNROLLED
        for (uint32_t gate = 0; gate < Cells::gates; gate++) {
            UNROLLED
            for (uint32_t i = 0, term = first_term + lane % 4 * 2; i < steps; i++, term += FRAGMENT)
                weights[gate][i] = {weight_pair(gate, row, term), weight_pair(gate, row + 8, term),
                                    weight_pair(gate, row, term + 8),
                                    weight_pair(gate, row + 8, term + 8)};
        }
    }

    /* Waits for the last message, and leaves this warp's shares of the products with it. */
    DEVICE void multiply()
    {
        uint32_t buffer = (messages - 1) % 2;
        shared.arrived[buffer].await((messages - 1) / 2 % 2);
        float4 sums[Cells::gates] = {};
        UNROLLED
        for (uint32_t i = 0; i < steps; i += 2) {
            uint4 terms;
            UNROLLED
            for (uint32_t gate = 0; gate < Cells::gates; gate++) {
                if (gate < Cells::sent)
                    terms = load_fragment<true>(
                        &shared.received[buffer][gate][lane % 8]
                                        [first_term + i * FRAGMENT + lane / 8 * VEC8]);
                multiply_add(sums[gate], weights[gate][i], terms.x, terms.y);
                multiply_add(sums[gate], weights[gate][i + 1], terms.z, terms.w);
            }
        }
        UNROLLED
        for (uint32_t gate = Cells::products; gate < Cells::gates; gate++)
            sums[0] = {sums[0].x + sums[gate].x, sums[0].y + sums[gate].y, sums[0].z + sums[gate].z,
                       sums[0].w + sums[gate].w};
        UNROLLED
        for (uint32_t i = 0; i < Cells::products; i++) {
            auto *items = shared.shares[messages % 2][warp / 2][i] + lane % 4 * 2;
            items[0][top + lane / 4] = sums[i].x;
            items[1][top + lane / 4] = sums[i].y;
            items[0][top + lane / 4 + 8] = sums[i].z;
            items[1][top + lane / 4 + 8] = sums[i].w;
        }
    }

    /* A block sends this only when it has read the one before, so two buffers are enough. */
    DEVICE void tell_all(const float (&values)[Cells::sent], bool present)
    {
        uint32_t buffer = messages++ % 2, piece = lane % 4 * VEC8;
        if (threadIdx.x == 0)
            shared.arrived[buffer].expect(Cells::sent * ABREAST * width * sizeof(bf16));
        UNROLLED
        for (uint32_t i = 0; i < Cells::sent; i++)
            shared.outgoing[warp][i][lane] = present ? values[i] : 0;
        __syncwarp();
        UNROLLED
        for (uint32_t i = 0; i < Cells::sent; i++)
            for (uint32_t to = lane / 4; to < BLOCKS; to += WARP / 4)
                send(&shared.received[buffer][i][warp][rank * WARP + piece], shared.arrived[buffer],
                     to, reinterpret_cast<uint4 &>(shared.outgoing[warp][i][piece]));
    }

    DEVICE void recur_through(uint32_t first_item, uint32_t end, const float *biases)
    {
        uint32_t longest = __reduce_max_sync(
            ALL_LANES, first_item + lane < end ? length_of(cells.line, first_item + lane) : 0);
        Walk walk;
        if (first_item + warp < end && unit.number < cells.op.units)
            walk = Walk(cells.line, first_item + warp, unit.direction != Cells::backward);
        Carried carried = {};
        typename Cells::Fetched next = {};
        if (walk.length)
            next = cells.fetch(walk.first, unit);
        for (uint32_t time = 0; time < longest; time++) {
            const auto fetched = next;
            if (time + 1 < walk.length)
                next = cells.fetch(walk.row(time + 1), unit);
            if (time + rows_ahead < walk.length)
                cells.prefetch(walk.row(time + rows_ahead), unit);
            if (time > 0)
                multiply();
            __syncthreads();
            float sums[Cells::products];
            UNROLLED
            for (uint32_t i = 0; i < Cells::products; i++) {
                auto share = [&](int quarter) {
                    return shared.shares[messages % 2][quarter][i][warp][lane];
                };
                sums[i] = biases[i] + (time ? (share(0) + share(1)) + (share(2) + share(3)) : 0);
            }
            auto results = Cells::step(fetched, sums, carried);
            if (time + 1 < longest)
                tell_all(results.to_send, time < walk.length);
            if (time < walk.length)
                cells.store(walk.row(time), unit, results);
        }
    }

    DEVICE void run()
    {
        uint32_t items = cells.line.of_items->count, first = blockIdx.x / BLOCKS * ABREAST;
        if (first >= items)
            return;
        load_weights();
        float biases[Cells::products];
        UNROLLED
        for (uint32_t i = 0; i < Cells::products; i++)
            biases[i] = unit.number < cells.op.units ? cells.bias(unit, i) : 0;
        for (; first < items; first += gridDim.x / BLOCKS * ABREAST)
            recur_through(first, min(first + ABREAST, items), biases);
    }
};

DEVICE void await_cluster()
{
    asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}

template <class Cells, uint32_t BLOCKS>
static __global__ __launch_bounds__(THREADS,
                                    1) void recur_in_cluster(const __grid_constant__ Cells cells)
{
    if constexpr (HAS_WGMMA) {
        extern __shared__ __align__(16) char memory[];
        auto &shared = *reinterpret_cast<typename Team<Cells, BLOCKS>::Shared *>(memory);
        if (threadIdx.x < 2)
            shared.arrived[threadIdx.x].reset();
        await_cluster();
        enter();
        Team<Cells, BLOCKS>{cells, shared}.run();
        await_cluster();
    }
}

template <uint32_t BLOCKS, class Cells> static void recur(const queue &queue, const Cells &cells)
{
    uint32_t room = std::max(queue.multiprocessors / BLOCKS / cells.op.directions, 1u);
    uint32_t teams = std::min(ceil_div(queue.most_items, ABREAST), room);
    launch_clusters(queue, ORDER_AFTER, recur_in_cluster<Cells, BLOCKS>,
                    dim3(teams * BLOCKS, cells.op.directions), BLOCKS, THREADS,
                    sizeof(typename Team<Cells, BLOCKS>::Shared), cells);
}

void recur_in_clusters(const queue &queue, const device_parameters &parameters,
                       const recurrent_op &op, recurrent_pass pass)
{
    with_cells<bf16>(queue, parameters, op, pass, [&](auto cells) {
        if (op.units <= 4 * WARP)
            recur<4>(queue, cells);
        else if (op.units <= 8 * WARP)
            recur<8>(queue, cells);
        else
            recur<MOST_RESIDENT_UNITS / WARP>(queue, cells);
    });
}
