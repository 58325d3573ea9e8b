#!/usr/bin/env bats
# nn-lm on the King James Bible, and against IRSTLM. Needs Debian's bible-kjv and irstlm.
# `make check-irstlm` runs it.

load ../cli/common

setup_file() {
    set -o pipefail
    cd "$BATS_FILE_TMPDIR" || return
    bible -f gen1:1-rev22:21 | cut -d ' ' -f 2- | tr '[:upper:]' '[:lower:]' |
        tr -cs "a-z'\n" ' ' |
        awk '{ print >(NR % 10 == 0 ? "test" : NR % 10 == 5 ? "valid" : "train") }'
    # Toolkits differ over unknown words, so they are compared on the verses that have none.
    awk 'NR == FNR { for (i = 1; i <= NF; i++) seen[$i]; next }
        { for (i = 1; i <= NF; i++) if (!($i in seen)) next; print }' train test >known
    for text in train known; do
        irstlm add-start-end <$text >$text.marked
    done
}

setup() {
    set -o pipefail
    cd "$BATS_FILE_TMPDIR" || return
}

# theirs ARPA: IRSTLM's perplexity of the known verses, which it gives to two decimals.
theirs() {
    irstlm compile-lm "$1" --eval=known.marked 2>&1 |
        sed -n 's/^%%.* PP=\([^ ]*\) .* Noov=0 .*/\1/p'
}

note() {
    echo "# $*" >&3
}

@test "IRSTLM reads each model and agrees on its perplexity, and every context sums to 1" {
    for smoothing in linear absolute kneser-ney; do
        for order in 1 2 3 4 5; do
            ours=$(nn-lm --smoothing $smoothing --order $order --arpa model.arpa train known |
                value perplexity)
            irstlm=$(theirs model.arpa)
            error=$("$PYTHON" -c \
                'from ngrams import Arpa; print(Arpa("model.arpa").largest_error_of_a_sum())')
            note "$smoothing $order: ours $ours, IRSTLM $irstlm; sums are within $error of 1"
            holds "($ours - ${irstlm:?}) ^ 2 < 0.006 ^ 2 && $error < 1e-6"
        done
    done
}

@test "tuning lowers the test perplexity" {
    for smoothing in linear absolute kneser-ney; do
        for order in 2 3 4 5; do
            model=(--smoothing "$smoothing" --order "$order" train test)
            plain=$(nn-lm "${model[@]}" | value perplexity)
            tuned=$(nn-lm --tune valid "${model[@]}" | value perplexity)
            note "$smoothing $order: $plain by default, $tuned tuned"
            holds "$tuned < $plain"
        done
    done
}

@test "the tuned trigram is no worse than IRSTLM's modified shift-beta, unpruned" {
    irstlm tlm -tr=train.marked -n=3 -lm=msb -ps=no -o=theirs.arpa >/dev/null 2>&1
    nn-lm --tune valid --arpa ours.arpa train
    note "ours $(theirs ours.arpa), IRSTLM's $(theirs theirs.arpa)"
    holds "$(theirs ours.arpa) <= $(theirs theirs.arpa)"
}
