#!/usr/bin/env bats
# nn-prep table: --typed, several files, and --line-buffered.
# shellcheck disable=SC2154 # bats sets stderr

load common

# rows [ARGUMENT]...: prepares out.nnt, and shows it with spaces in a row and "|" after each.
rows() {
    nn-prep table "$@" >out.nnt || return
    { nn-dump --labels out.nnt 2>/dev/null || nn-dump out.nnt; } | tr '\t\n' ' |'
}

# gives EXPECTED TEXT [ARGUMENT]...: leaves the warnings in $stderr.
gives() {
    local expected=$1 text=$2
    shift 2
    printf '%b' "$text" >in.csv
    run -0 --separate-stderr rows "$@" in.csv
    [ "$output" = "$expected" ] || { printf 'from %s\ngot %s\n' "$text" "$output" && return 1; }
}

# The names of out.nnt's rows.
names() {
    numpy <<'PYTHON'
((_, records),) = nnt.read("out.nnt")
print(*nnt.names(records["names"]))
PYTHON
}

features() {
    nn-info out.nnt | awk -F '\t' '/^feature.column/ { printf "%s ", $2 }'
}

train() {
    printf 'id,x,city,day,y\na,1.5,Rome,25/1/2024,no\nb,,Oslo,1/2/2024,yes\nc,3,NA,,no\n' |
        nn-prep table --typed --label y --id id >train.nnt
}

@test "a typed stream is version 2, with a value a cell, and the manual is enough to read it" {
    train
    [ "$(od -An -tu2 -j4 -N2 train.nnt)" -eq 2 ]
    numpy <<'PYTHON'
((meta, records),) = nnt.read("train.nnt")
assert [meta[f"feature.type.{k}"] for k in (1, 2, 3)] == ["number", "category", "time"]
assert (meta["typed"], meta["type"], meta["shape"]) == ("yes", "f64", "3")
assert nnt.names(records["categories"]) == ["2:Rome", "2:Oslo"]
rome, oslo, nan = nnt.code("Rome"), nnt.code("Oslo"), np.nan
expected = [[1.5, rome, 1706140800], [nan, oslo, 1706745600], [3, nan, nan]]
np.testing.assert_array_equal(records["rows"], expected)
PYTHON
    [ "$(nn-dump train.nnt | tr '\t\n' ' |')" = '1.5 Rome 2024-01-25|NA Oslo 2024-02-01|3 NA NA|' ]
}

@test "files prepared apart go together, but not with untyped ones" {
    printf 'c,y\np,1\nq,2\n' | nn-prep table --typed --target y >a.nnt
    printf 'c,y\nr,3\np,4\n' | nn-prep table --typed --target y >b.nnt
    [ "$(nn-dump a.nnt b.nnt | xargs)" = 'p q r p' ]
    printf 'c,y\n1,3\n' | nn-prep table --target y >plain.nnt
    refuses 'plain.nnt: the rows are not typed here, but typed in' nn-dump -o out a.nnt plain.nnt
    refuses 'a.nnt: is typed data' nn-prep norm -o out a.nnt
    refuses 'a.nnt: is typed data' nn-hat a.nnt
}

@test "training rows without an answer are left out, and counted" {
    gives 'p 1|q NA|' 'x,y\n1,p\n2,\n,q\n' --typed --label y
    [[ $stderr == *'dropped 1 of 3 rows for their missing labels' ]]
    [ "$(names)" = '1 3' ]
    gives '5 1|' 'x,y\n1,5\n2,\n,6\n' --typed --target y --missing drop
}

@test "dates and times are read as people and programs write them" {
    while IFS='>' read -r expected cell; do
        gives "1 $expected|" "x,t\n1,\"$cell\"\n" --typed
    done <<'TIMES'
2024-03-01>2024-03-01
2024-03-01>2024/3/1
2024-03-01>2024-03
2024-03-01>Mar-2024
2024-03-01>01-Mar-24
2024-03-01>01MAR2024
2024-03-01>March 1st, 2024
1969-12-31T23:59:59.25>1969-12-31 23:59:59.250
2024-03-01T10:30:00>2024-03-01T10:30Z
2024-03-01T10:30:00>20240301T103000Z
2024-03-01T10:30:00>2024-03-01T16:00:00+05:30
2024-03-01T10:30:00>2024-03-01 05:30:00-05
2024-03-01T10:30:00>2024-03-01 11:30:00 +0100 CET
2024-03-01T10:30:00>Fri, 01 Mar 2024 10:30:00 GMT
2024-03-25T00:05:00>3/25/24 12:05 AM
2024-02-29T13:05:00>29.02.2024 13:05
09:05:00>9:05
21:05:07>9:05:07 pm
TIMES
    gives '2024-01-01 p|2024-01-02 q|' 'day,c\n2024-01-01,p\n2024-01-02,q\n' --typed
    gives '1 2024-03-01|2 NA|3 NA|' 'x,t\n1,2024-03-01\n2,NaT\n3,0000-00-00 00:00:00\n' --typed
    gives '1 1.2.10|2 10:00-11:00|' 'x,t\n1,1.2.10\n2,10:00-11:00\n' --typed
    [ "$(nn-info out.nnt | value feature.type.2)" = category ]
}

@test "a column settles the order of day and month, or else --dates must" {
    gives '1 2024-01-02|2 2024-01-13|' 'x,t\n1,1/2/2024\n2,1/13/2024\n' --typed
    mv out.nnt months.nnt
    gives '1 2024-03-04|' 'x,t\n1,3/4/2024\n' --like months.nnt
    gives '1 2024-04-03|' 'x,t\n1,3/4/2024\n' --like months.nnt --dates dmy
    printf 'x,t\n1,2024-01-02\n' | nn-prep table --typed >iso.nnt
    gives '1 2024-04-03|2 2024-01-13|' 'x,t\n1,3/4/2024\n2,13/1/2024\n' --like iso.nnt
    gives '1 NA|' 'x,t\n1,3/4/2024\n' --like iso.nnt
    [[ $stderr == *'see --dates'* ]]
    gives '1 2024-04-03|' 'x,t\n1,3/4/2024\n' --typed --dates dmy
    refuses "line 2, column 2 (t): '3/4/2024' may have*--dates dmy" nn-prep table --typed in.csv
    printf 'x,t\n1,13/1/2024\n2,14/1/2024\n3,1/15/2024\n' >both.csv
    refuses "line 4, column 2 (t): '1/15/2024' is not written day first" nn-prep table --typed both.csv
    refuses 'give --typed' nn-prep table both.csv
}

@test "a stray among numbers or dates is refused, and --text makes categories of anything" {
    { echo x,y && seq 50 | sed 's/$/.5,1/' && echo 1.5x,1; } >stray.csv
    refuses "line 52, column 1 (x): '1.5x' is not a number" nn-prep table --typed stray.csv
    printf 'x,t\n1,2023-02-28\n2,2023-02-29\n3,2023-03-01\n' >stray.csv
    refuses "line 3, column 2 (t): '2023-02-29' is not a date" nn-prep table --typed stray.csv
    printf 'x,w\n1,1.5 kg\n2,2.5 kg\n' >stray.csv
    refuses "line 2, column 2 (w): '1.5 kg' is not a number" nn-prep table --typed stray.csv
    gives '1 007|2 NA|' 'x,c\n1,007\n2,NA\n' --typed --text c
    mv out.nnt text.nnt
    gives '1 NA|' 'x,c\n1,NA\n' --like text.nnt
    numpy <<<'assert next(nnt.read("out.nnt"))[1]["rows"][0, 1] == nnt.code("NA")'
}

@test "codes that begin with digits are categories" {
    gives '1 18-24 1st|2 25-34 2nd|' 'x,age,class\n1,18-24,1st\n2,25-34,2nd\n' --typed
    [ -z "$stderr" ]
    { echo x,doors && for _ in $(seq 10); do printf '1,2\n1,4\n1,5more\n'; done; } >doors.csv
    run -0 --separate-stderr rows --typed doors.csv
    [[ $output == '1 2|1 4|1 5more|'* && $stderr == *"'doors' holds both '2' and '5more'"* ]]
}

@test "counters, keys and free text are named and left out, and measurements are not" {
    awk 'BEGIN { print "n,OrderID,note,mass,price,year,unix,when,empty,y"
        for (i = 1; i <= 60; i++) printf "%d,%d,note %d,%d.5,%d,%d,%d,2024-01-01 10:%02d,,%d\n",
            i, i * 7919, i, i, 100000 + i * i * 37, 1950 + i, 1700000000 + i, i - 1, i % 2 }' >in.csv
    run -0 --separate-stderr rows --typed --label y in.csv
    [ "$(features)" = 'mass price year unix when ' ]
    [ "$(cut -d "'" -f 2 <<<"$stderr" | xargs)" = 'n OrderID note empty' ]
    run -1 value prep.id < <(nn-info out.nnt)
    run -0 --separate-stderr rows --typed --label y --columns n,note in.csv
    [[ $(features) == 'n note ' && -z $stderr ]]
    # Nearly all of the first rows differ, but no more than chance would have it.
    awk 'BEGIN { srand(1); print "views"; for (i = 0; i < 700000; i++) print int(rand() * 1000000) }' |
        nn-prep table --typed >out.nnt
    [ "$(features)" = 'views ' ]
}

@test "with --like a typed file, every row comes out under its id" {
    train
    gives 'no 2 Lima 2024-04-03|NA NA Rome NA|NA 4 NA NA|maybe 5 Kyiv NA|' \
        'id,x,city,day,y\np,2,Lima,3/4/2024,no\nq,2x,Rome,soon,\nr,4\ns,5,Kyiv,,maybe\n' --like train.nnt
    [ "$(names)" = 'p q r s' ]
    [ "${#stderr_lines[@]}" = 4 ]
    [[ ${stderr_lines[0]} == *'in.csv: line 4 does not have the table'* ]]
    [[ ${stderr_lines[1]} == *"line 3, column 2 (x): '2x' is not a number; 1 such cell"* ]]
    [[ ${stderr_lines[2]} == *"line 3, column 4 (day): 'soon' is not a date"* ]]
    [[ ${stderr_lines[3]} == *"2 new categories, which train.nnt does not have: 2 in 'city'"* ]]
    nn-dump --format npy --labels out.nnt >labels.npy
    numpy <<<'assert list(np.load("labels.npy")) == ["no", "", "", "maybe"]'
    [ "$(nn-dump --format kaldi --labels out.nnt | xargs)" = 'p no q NA r NA s maybe' ]

    gives '1 NA NA|NA NA NA|2 NA NA|' 'id,x,city,day\np,1\nq\nr,2\n' --like train.nnt
    gives 'NA Oslo NA|' 'city;id\nOslo;p\n' --like train.nnt
    [[ $stderr == *"lacks the column 'x' of train.nnt"*"lacks the column 'day'"* ]]
    gives 'no 1 Rome NA|' 'id,x,city,day,y\np,1,Rome,,no\nq,2,Oslo,,\n' --like train.nnt --missing keep
    printf 'a,b\n1,2\n' >other.csv
    refuses "other.csv: lacks the column 'x' of train.nnt" nn-prep table --like train.nnt other.csv
}

@test "a missing target is NaN, an empty row is a row, and one line reads as the training file did" {
    printf 'x,z,y\n"1,234.5",1,7\n' | nn-prep table --typed --target y >train.nnt
    gives 'NA 1 2|NA NA NA|3 1234 2|' 'x,z,y\n1,2,\n,,\n"1,234",2,3\n' --like train.nnt
    [ -z "$stderr" ]
}

@test "nn-split carries categories and missing labels, and nn-info counts the categories" {
    train
    printf 'id,x,city,day,y\np,1,Lima,,no\nq,2,Rome,,\nr,3,Kyiv,,\ns,,Rome,,yes\n' |
        nn-prep table --like train.nnt >new.nnt
    [ "$(nn-info new.nnt | value categories)" = 3 ]
    nn-split --shards 2 --prefix part new.nnt
    cmp <(nn-dump --labels new.nnt | sort) <(for i in 0 1; do nn-dump --labels part$i.nnt; done | sort)
}

@test "several files are one table, with columns matched by name" {
    printf 'x,c,y\n1,p,a\n' >one.csv
    printf 'Y;x;c\nb;2,5;q\n' | gzip >two.csv
    printf '3,p,a\n' >bare.csv
    [ "$(rows --typed --label y one.csv two.csv - <bare.csv)" = 'a 1 p|b 2.5 q|a 3 p|' ]
    [ "$(rows --label y one.csv two.csv)" = 'a 1 1 0|b 2.5 0 1|' ]
    printf 'x,y\n1,a\n' >short.csv
    refuses "short.csv: lacks the column 'c'" nn-prep table --label y one.csv short.csv
    refuses "short.csv: lacks the column 'c'" nn-prep table --label y short.csv one.csv
    printf 'c,y,x\np,a,1.5x\n' >stray.csv
    refuses "stray.csv: line 2, column 3 (x)" nn-prep table --label y one.csv stray.csv two.csv
    local many
    mapfile -t many < <(yes one.csv | head -n 50)
    (ulimit -n 20 && nn-prep table --label y "${many[@]}" >many.nnt)
    [ "$(nn-info many.nnt | value rows)" = 50 ]
}

@test "size goes with the cells, and a hundredfold growth without --typed draws a warning" {
    awk 'BEGIN { print "user,y"; for (i = 0; i < 60000; i++) print "u" i % 30000 "," i % 2 }' >in.csv
    nn-prep table --typed --label y in.csv >out.nnt
    [ "$(wc -c <out.nnt)" -lt $((2 * $(wc -c <in.csv))) ]
    nn-dump out.nnt | cmp - <(tail -n +2 in.csv | cut -d , -f 1)
    refuses 'limit of 10000 categories*--typed' nn-prep table --label y in.csv
    grep -E '^(user|u[0-9]{1,3}),' in.csv >some.csv
    run -0 --separate-stderr nn-prep table --label y -o out.nnt some.csv
    [[ $stderr == *"1000 categories of column 'user'; --typed"* ]]
}

# answers LINE EXPECTED: the open pipe replies to the line, with no more input.
answers() {
    local reply
    printf '%b' "$1" >&7
    read -r -t 10 reply <&8
    [ "${reply//$'\t'/ }" = "$2" ] || { echo "got $reply" && return 1; }
}

open_pipe() {
    mkfifo ask reply
    { nn-prep table --line-buffered "$@" | nn-dump; } <ask >reply 2>warnings 3>&- &
    exec 7>ask 8<reply
}

@test "--line-buffered answers each line as it arrives, and no line stops it" {
    train
    open_pipe --like train.nnt
    answers '# remark\ncity,id,day,x\r\nRome,p,1/2/2024,1.5\r\n' '1.5 Rome 2024-02-01'
    answers 'Lima,q,,2\r' '2 Lima NA'
    answers '\n"Rome,r,,3\n' 'NA Rome,r,,3 NA'
    answers 'R"me,s,\0,4x,5\n' 'NA R"me NA'
    answers ',,,\n' 'NA NA NA'
    answers '"Oslo",t,,"6,5"\n' '6.5 Oslo NA'
    exec 7>&-
    wait $!
    [ "$(grep -c '3 new categories' warnings)" = 1 ]
}

@test "--line-buffered gives the rows that a file gives, typed or not, with a header or none" {
    printf 'x;c;y\n1,5;p;a\n2,25;q;b\n' >headed.csv
    printf '1.5 p 7\n2.5 q 8\n' >bare.csv
    local typed file
    for typed in --typed --missing=refuse; do
        for file in headed.csv bare.csv; do
            nn-prep table $typed --label 3 $file >train.nnt
            [ "$(rows --like train.nnt --line-buffered <$file)" = "$(rows --like train.nnt $file)" ]
        done
    done
    open_pipe --like train.nnt
    answers '3 q\n' '3 0 1'
    echo '3 r' >&7
    exec 7>&-
    wait $! || true
    grep -q "line 2, column 2: 'r' is a category" warnings
}

@test "options that make no sense with typed data or --line-buffered are usage errors" {
    printf 'x\n1\n' >in.csv
    nn-prep table in.csv >plain.nnt
    fails 2 '--line-buffered needs --like' nn-prep table --line-buffered in.csv
    fails 2 'plain.nnt is not typed' nn-prep table --typed --like plain.nnt in.csv
    fails 2 '--missing mean' nn-prep table --typed --missing mean in.csv
    fails 2 '--dtype' nn-prep table --typed --dtype f32 in.csv
    fails 2 '--dates needs --typed' nn-prep table --dates dmy in.csv
}
