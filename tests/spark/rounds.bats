#!/usr/bin/env bats
# share/recipes/spark/runner.py on real Spark, in local mode and on a cluster. Run by `make check-spark`.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; trainers get their scripts unexpanded

load ../cli/common
load ../cli/dist

RUN=(--shards 3 --rounds 3 --epochs 3 --batch 8 --threads 1)

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    export PYSPARK_PYTHON=${PYSPARK_PYTHON:-python3} SPARK_LOCAL_IP=127.0.0.1
    export PYSPARK_SUBMIT_ARGS='--master local[2,2] --conf spark.ui.enabled=false pyspark-shell'
    printf '#!/bin/bash\nexec %q %q "$@"\n' "$PYSPARK_PYTHON" "$ROOT/share/recipes/spark/runner.py" >runner
    chmod +x runner
    task 300
}

spark() {
    nn-train-dist "${RUN[@]}" --runner ./runner --trainer "$PWD/trainer" "$@" first.nnt data.nnt
}

@test "Spark gives the bytes and figures of GNU parallel, though one task fails and a round diverges" {
    trainer <<'END'
[ "$round" = 1 ] && mkdir failed 2>/dev/null && exit 1
[ "$round" = 2 ] && once && set -- "$@" --rate 1e30
END
    run --separate-stderr -0 spark --outer-momentum 0.8 --log spark.tsv -o spark.nnt
    [[ $stderr == *'round 2/3 diverged; starting again with --outer-momentum 0.4'* ]]
    [ -d failed ]
    nn-train-dist "${RUN[@]}" --exchange models --outer-momentum 0.4 --log parallel.tsv \
        first.nnt data.nnt | cmp - spark.nnt
    diff <(cut -f 1-6 spark.tsv) <(cut -f 1-6 parallel.tsv)
}

@test "a task that always fails ends the run, with the trainer's words" {
    trainer <<<'[ "$round" = 2 ] && echo "nn-train-cpu: out of memory" >&2 && exit 1'
    run --separate-stderr -1 spark -o model.nnt
    [[ $stderr == *'nn-train-dist: Spark: RuntimeError: out of memory'* ]]
    [ ! -e model.nnt ]
}

@test "the runner's own settings yield to spark-defaults.conf" {
    trainer </dev/null
    mkdir conf
    echo 'spark.driver.maxResultSize 1k' >conf/spark-defaults.conf
    SPARK_CONF_DIR=$PWD/conf run --separate-stderr -1 spark -o model.nnt
    [[ $stderr == *'bigger than spark.driver.maxResultSize (1024.0 B)'* ]]
}

@test "the recipe ends in the same bytes on a cluster, though one of its two workers is killed" {
    unshare --map-root-user --net ip link add switch type bridge || skip 'needs network namespaces'
    need /usr/share/datasets/fashion-mnist
    trainer <<'END'
[ -z "$round" ] || echo "$round $WORKER" >>seen
[ "$round/$WORKER" = 3/2 ] && hang
END
    cat >job <<'END'
(until [ -L hung ]; do sleep 0.1; done; kill -KILL "$(cat worker2.pid)") &
unset PYSPARK_SUBMIT_ARGS
PATH=$(dirname "$(command -v "$PYSPARK_PYTHON")"):$PATH make -s MASTER=spark://10.0.0.100:7077 "$@"
END
    recipe=(-f "$ROOT/share/recipes/spark/Makefile" small_LAYERS='norm dense:64 relu dense softmax')
    training="--epochs 2 --rounds 6 --threads 1 --trainer $PWD/trainer"
    run -0 "$ROOT/tests/spark/cluster" sh job "${recipe[@]}" small_TRAINING="$training" WORK=spark
    holds "$(value accuracy <<<"$output") > 0.75"
    grep -x '3 2' seen
    [ "$(grep -c '^[456] 1' seen)" = 12 ]
    make -s "${recipe[@]}" TRAINER='nn-train-dist --shards 4 --exchange models' small_TRAINING="$training" WORK=here
    cmp here/small.nnt spark/small.nnt
}
