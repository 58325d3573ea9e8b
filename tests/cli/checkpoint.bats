#!/usr/bin/env bats
# --checkpoint: a run that is stopped at any moment goes on to the bytes of one that was not.

load training

@test "kill -9 at twenty random moments gives the bytes and the log of an unbroken run" {
    nn-init --data train.nnt norm dense:50 residual batchnorm relu dropout:0.2 end dense softmax >noisy.nnt
    train=(nn-train-cpu --epochs 1000 --batch 32 --threads 2 --memory 5K --valid test.nnt --patience 1000 noisy.nnt train.nnt)
    "${train[@]}" --log whole.log -o whole.nnt
    train+=(--checkpoint saved --log broken.log -o broken.nnt)
    for _ in {1..20}; do
        outlive "${train[@]}" --checkpoint-every 0
        sleep "0.00$((RANDOM % 10))"
        stop KILL
    done
    [ ! -e broken.nnt ]
    "${train[@]}"
    cmp whole.nnt broken.nnt
    diff <(cut -f 1-6 whole.log) <(cut -f 1-6 broken.log)
    [ ! -e saved ]
    [ -z "$(find . -name '.?*')" ]
}

@test "newbob's rollbacks and halvings survive a resumption after each epoch" {
    train=(nn-train-cpu --schedule newbob --epochs 50 --rate 0.3 --batch 16 --valid test.nnt first.nnt train.nnt)
    "${train[@]}" --log whole.log -o whole.nnt
    for epochs in $(seq 2 "$(column epoch whole.log | tail -n 1)"); do
        bytes=$(($(head -n "$epochs" whole.log | wc -c) + 40))
        # The log is a pipe with room for only so many rows, so the run fails before its next save.
        run numpy $bytes "${train[@]}" --checkpoint saved --log - -o broken.nnt <<'EOF'
import fcntl, os, subprocess
reader, writer = os.pipe()
size = fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
os.write(writer, bytes(size - int(sys.argv[1])))
os.set_blocking(writer, False)
sys.exit(subprocess.run(sys.argv[2:], stdout=writer).returncode)
EOF
        [ "$status" = 1 ]
    done
    [ "$(nn-info saved | value halvings)" != 0 ]
    "${train[@]}" --checkpoint saved -o broken.nnt
    cmp whole.nnt broken.nnt
}

@test "SIGTERM and SIGINT write a checkpoint first, within an epoch too" {
    for _ in {1..100}; do cat train.nnt; done >long.nnt
    train=(nn-train-cpu --epochs 5 --batch 1 --threads 1 first.nnt long.nnt)
    "${train[@]}" -o whole.nnt
    train+=(--checkpoint saved -o broken.nnt)
    step=0
    for signal in TERM INT; do
        numpy $signal "${train[@]}" <<'EOF'
import signal, subprocess
number = signal.Signals["SIG" + sys.argv[1]]
run = subprocess.Popen([*sys.argv[2:], "--log", "-"], stdout=subprocess.PIPE,
                       preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
run.stdout.readline()
ticks = lambda: int(open(f"/proc/{run.pid}/stat").read().split()[13])
began = ticks()
while ticks() < began + 2 and run.poll() is None:
    pass
run.send_signal(number)
assert run.wait() == -number
EOF
        holds "$(nn-info saved | value step) > $step"
        step=$(nn-info saved | value step)
    done
    [ ! -e broken.nnt ]
    "${train[@]}"
    cmp whole.nnt broken.nnt
}

@test "a checkpoint of another run, or a damaged one, is refused and left alone" {
    train=(nn-train-cpu --epochs 1000000 --checkpoint saved -o model.nnt)
    outlive "${train[@]}" first.nnt train.nnt
    stop TERM
    cp saved copy
    nn-init --seed 2 --data train.nnt norm dense:16 relu dense softmax >other.nnt
    refuses 'saved: is from another run*the data differs' "${train[@]}" first.nnt test.nnt
    refuses 'the model differs' "${train[@]}" other.nnt train.nnt
    refuses 'the validation data differs' "${train[@]}" --valid test.nnt first.nnt train.nnt
    refuses '--rate? is 0.01 here, but 0.001 in the checkpoint' "${train[@]}" --rate 0.01 first.nnt train.nnt
    refuses '--class-weights' "${train[@]}" --class-weights balanced first.nnt train.nnt
    cmp saved copy

    truncate -s -64 saved
    refuses 'saved: cut short' "${train[@]}" first.nnt train.nnt
    cp first.nnt saved
    refuses 'saved: holds a model, not a checkpoint' "${train[@]}" first.nnt train.nnt
    cmp saved first.nnt
}

@test "threads, -o and --log may differ on resuming, and a failed output keeps the checkpoint" {
    train=(nn-train-cpu --precision bf16 --epochs 3 first.nnt train.nnt)
    "${train[@]}" -o whole.nnt
    refuses 'No space left' "${train[@]}" --threads 1 --checkpoint saved -o /dev/full
    "${train[@]}" --threads 3 --checkpoint saved --log log -o resumed.nnt
    cmp whole.nnt resumed.nnt
    [ "$(column epoch log | xargs)" = '1 2 3' ]
}

@test "a second trainer with the same checkpoint is refused, before it touches the log" {
    mkfifo held
    train=(nn-train-cpu --epochs 2 --log log -o model.nnt)
    "${train[@]}" --checkpoint saved held train.nnt 3>&- &
    exec 5>held
    echo mine >log
    ln -s . here
    for name in saved here/saved; do
        refuses "$name: another run is using it" "${train[@]}" --checkpoint $name first.nnt train.nnt
    done
    [ "$(cat log)" = mine ]
    cat first.nnt >&5
    exec 5>&-
    wait $!
    [ -z "$(find . -name '.?*')" ]
}
