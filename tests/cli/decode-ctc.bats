#!/usr/bin/env bats
# nn-decode with a ctc model: greedy, with a language model, and aligned.
# shellcheck disable=SC2154 # bats sets stderr

load common

# say FILE HEARD [TEXT]: an item with a row for each character of HEARD, where "." is the blank.
say() {
    numpy "$@" <<'END'
from sequences import *
settings = f"answer.units=characters\n{TIMED}"
classes = make_mirror("model.nnt", ["a", "b", "é", '"', "<space>"], settings)
heard, *text = ([{".": "<blank>", " ": "<space>"}.get(c, c) for c in each] for each in sys.argv[2:])
rows = 9 * np.eye(len(classes))[[classes.index(unit) for unit in heard]]
labels = padded(text[0], len(rows)) if text else None
save(sys.argv[1], networks.data(rows, labels, [len(rows)], settings=settings if text else TIMED))
END
}

@test "greedy: repeats merge unless a blank parts them, and words have times" {
    say data.nnt ' .aa.abb  . é..'
    [ "$(nn-decode model.nnt data.nnt)" = $'1\taab é' ]
    [ "$(nn-decode --times model.nnt data.nnt | xargs)" = '1 0.020 0.080 aab 1 0.120 0.130 é' ]
    [ "$(nn-decode --ignore aab model.nnt data.nnt)" = $'1\té' ]
}

@test "--score counts words and characters, also those that the model lacks" {
    say changed.nnt 'ab b a...' 'ab é a'
    say dropped.nnt 'a.....' 'a zb'
    say added.nnt 'b a b' b
    [ "$(nn-decode --score model.nnt changed.nnt dropped.nnt added.nnt | xargs printf '%.6s ')" = \
        'word_e 0.6666 words 6 substi 1 deleti 1 insert 2 charac 0.7272 charac 11 ' ]
    say bare.nnt a
    refuses 'no labels or targets here, but transcripts in the model' nn-decode --score model.nnt bare.nnt
}

@test "the beam search finds the likeliest words, in characters with or without spaces, or in words" {
    printf 'a ab\nab ba ba\naa b\nb a ab\nba a\n' | nn-lm --order 3 --arpa words.arpa -
    numpy <<'END'
from itertools import groupby, product
from sequences import *
grams = {}
for line in open("words.arpa"):
    if len(fields := line.rstrip("\n").split("\t")) > 1:
        grams[tuple(fields[1].split())] = np.log(10) * np.array([fields[0], [*fields, 0][2]], float)
def follows(history, word):
    if (*history, word) in grams:
        return grams[*history, word][0]
    return grams.get(history, [0, 0])[1] + follows(history[1:], word)
def language(words):
    marked = "<s>", *words, "</s>"
    return sum(follows(marked[max(i - 2, 0) : i], marked[i]) for i in range(1, len(marked)))
vocabulary = ["a", "aa", "ab", "b", "ba"]
def cuts(text):
    heads = (word for word in vocabulary if text.startswith(word))
    return [(word, *rest) for word in heads for rest in cuts(text[len(word) :])] if text else [()]
random = np.random.default_rng(5)
for kind, units, read in (
    ("characters", ["a", "b", "<space>"], lambda us: [tuple("".join(us).replace("<space>", " ").split())]),
    ("characters", ["a", "b"], lambda us: cuts("".join(us))),
    ("words", vocabulary, lambda us: [tuple(us)]),
):
    classes = make_mirror("model.nnt", units, f"answer.units={kind}\n")
    items = 8 * random.normal(size=(12, 5, len(classes)))
    save("data.nnt", networks.data(np.concatenate(items), None, [5] * 12))
    options = "--lm words.arpa --lm-weight 1.5 --penalty -0.7 --beam 999"
    lines, gaps = networks.shell(f"nn-decode {options} model.nnt data.nnt").splitlines(), []
    for line, item in zip(lines, items, strict=True):
        sums, logs = {}, networks.log_softmax(item)
        for path in product(range(len(classes)), repeat=5):
            for words in read([classes[k] for k, _ in groupby(path) if classes[k] != "<blank>"]):
                if set(words) <= set(vocabulary):
                    sums[words] = np.logaddexp(sums.get(words, -np.inf), logs[range(5), path].sum())
        scores = {words: sums[words] + 1.5 * language(words) + 0.7 * len(words) for words in sums}
        gaps.append(max(scores.values()) - scores[tuple(line.split()[1:])])
    # Merging drops the lesser paths of a string, which can turn a near tie.
    assert sorted(gaps)[-2] == 0 and max(gaps) < 0.5, (units, gaps)
END
}

@test "a long item keeps all its words and their times, through the search and through --align" {
    text=$(printf 'ab é baa %.0s' {1..3000} | xargs)
    say data.nnt "$(sed 's/aa/a.a/g; s/ /. /g' <<<"$text")" "$text"
    nn-decode --times model.nnt data.nnt >greedy
    [ "$(cut -f 4 greedy | xargs)" = "$text" ]
    printf 'ab e\xcc\x81 baa\nbab\n' | nn-lm --arpa words.arpa.gz -
    nn-decode --times --lm words.arpa.gz model.nnt data.nnt | cmp - greedy
    nn-decode --align model.nnt data.nnt | cmp - greedy
}

@test "--align times the transcript's words, whatever was heard, and writes a TextGrid" {
    say data.nnt '..a.b.. .aa"..' 'aéb a"'
    [ "$(nn-decode --align --textgrid grids model.nnt data.nnt | tr '\t\n' '  ')" = \
        '1 0.020 0.050 aéb 1 0.090 0.120 a" ' ]
    numpy <<<'import samples; samples.wav("1.wav", np.zeros(2400))'
    nn-prep audio --labels grids --unlabelled none 1.wav | nn-info --classes | grep '^class\b' >classes
    [ "$(cut -f 2,3 classes | tr '\t\n' '  ')" = 'a" 3 aéb 3 none 7 ' ]
    say strange.nnt 'aaa' z
    say short.nnt 'aa' aa
    run -0 --separate-stderr nn-decode --align model.nnt strange.nnt short.nnt data.nnt
    [[ $stderr == *"1: left out: the model lacks 'z'"*'2: left out: it is too short'*'2 of 3 items' ]]
    [ "${#lines[@]}" = 2 ]
}

@test "ARPA files as other programs write them are read, and damaged ones refused" {
    say data.nnt 'b.b a.'
    cat >other.arpa <<'END'
A remark

\data\
ngram  1=     5
ngram  2=     0
ngram  3=     1

\1-grams:
-inf <s> -0.5
-1 </s>
-0.5 bb
-0.5 a -1e-2
-1 Zebra

\2-grams:
\3-grams:
-0.1 <s> bb a
\end\
END
    run -0 --separate-stderr nn-decode --lm <(sed 's/$/\r/' other.arpa) model.nnt data.nnt
    [[ $output == $'1\tbb a' && $stderr == *"cannot spell 1 of its 3 words, such as 'Zebra'" ]]
    changed() { sed "$1" other.arpa | nn-decode --lm - model.nnt data.nnt; }
    refuses 'cut short' changed "\$d"
    refuses 'line 14: ends 4 1-grams, but the header says 5' changed /Zebra/d
    refuses "line 17: has 'c', which is not among the 1-grams" changed 's/bb a/bb c/'
    refuses 'line 11: is not a logarithm, 1 word' changed 's/-0.5 bb/x bb/'
    refuses 'spell none of its words*letter case' changed 's/ bb/ BB/; s/ a/ A/'
    refuses "IRSTLM's own form" changed '1s/.*/iARPA/'
    refuses 'not an ARPA file' nn-decode --lm model.nnt model.nnt data.nnt
}

@test "options that belong to the other kind of model are refused" {
    say data.nnt a a
    fails 2 'takes no --bigram' nn-decode --bigram data.nnt model.nnt data.nnt
    fails 2 '--beam needs --lm' nn-decode --beam 3 model.nnt data.nnt
    numpy <<<'import networks; networks.make_mirror("frames.nnt", ["a", "b"])'
    fails 2 'ends in ctc' nn-decode --align frames.nnt mirror-data.nnt
}
