#!/usr/bin/env bats
# nn-prep table: dialects, missing values, categories, --like, and what is refused.
# shellcheck disable=SC2016,SC2154 # a $ is a currency; bats sets stderr

load common

# table TEXT [OPTION]...: the rows of a table, with spaces between values and "|" after each row.
table() {
    local text=$1
    shift
    printf '%b' "$text" | nn-prep table "$@" >table.nnt || return
    local labels=--labels
    [ "$(nn-info table.nnt | value answers)" != none ] || labels=--
    nn-dump $labels table.nnt | tr '\t\n' ' |'
}

# gives EXPECTED TEXT [OPTION]...
gives() {
    local expected=$1 actual
    shift
    actual=$(table "$@")
    [ "$actual" = "$expected" ] || { printf 'from %s\ngot %s\n' "$1" "$actual" && return 1; }
}

@test "however a table was saved, it gives the same rows" {
    while read -r text; do
        gives 'x 1.5 0 1 20|y -2.25 1 0 30|' "$text" --label 4
    done <<'EOF'
a,b,c,d\n1.5,q,20,x\n-2.25,p,30,y\n
a;b;c;d\n1,5;q;20;x\n-2,25;p;30;y
a;b;c;d\n1.5;q;20;x\n-2.25;p;30;y
a\tb\tc\td\n1,5\tq\t20\tx\n-2,25\tp\t30\ty\n
a|b|c|d\n1.5|q|20|x\n-2.25|p|30|y\n
  a    b  c d\n  1.5  q 20 x  \n -2.25 p\t30 y\n
a b c d\n1,5 q 20 x\n-2,25 p 30 y\n
a, b, c, d\n1.5, q, 20, x\n-2.25, p, 30, y\n
\xef\xbb\xbfa,b,c,d\r\n1.5,q,20,x\r\n-2.25,p,30,y\r\n
a,b,c,d\r+1.50,q,2e1,x\r-2.25,p,30.0,y\r
\n\na,b,c,d\n\n1.5,q,20,x\n,,,\n  \n-2.25,p,30,y\n\n
"a","b","c","d"\n"1,5","q, ""r""","20","x"\n"-2,25","p\nand more","30","y"\n
Birds, as counted\n\na,b,c,d\n1.5,q,20,x\n-2.25,p,30,y\n
Birds;;;\nCounted:;1 May;;\n;;;\na;b;c;d\n1,5;q;20;x\n-2,25;p;30;y\n
sep=;\na;b;c;d\n1,5;q;20;x\n-2,25;p;30;y\n
a,b,c,d,\n1.5,q,20,x,\n-2.25,p,30,y,\n
a,b,c,d\n1.5,q,20,x,\n-2.25,p,30,y,\n
1.5,q,20,x\n-2.25,p,30,y\n
1,5;q;20;x\n-2,25;p;30;y\n
EOF
    gives 'x 1|y 2|' ',a,b\n,1,x\n,2,y\n' --label B
    gives '1.5|2.5|' 'a\n1.5\n2.5\n'
    gives '1.5 2.5|3.5 4.5|' '1,5 2,5\n3,5 4,5\n'
    gives 'Class 1 7|Class 2 8|' 'Class 1\t7\nClass 2\t8\n' --label 1
    gives 'Class 1 7|Class 2 8|' 'Two words\nthe class,n\nClass 1,7\nClass 2,8\n' --label 1
    printf 'a,b\n1,2\n' | gzip | nn-prep table | nn-dump | cmp - <(printf '1\t2\n')
}

@test "a random table in a random dialect is read rightly or refused, and never misread" {
    numpy <<'EOF'
import csv, io, random, subprocess
WORDS = [["red", "green"], ["New York", "Paris, TX"], ["x; y", "u|v"], ["Class 1", "Class 2"]]
refused = 0
for seed in range(200):
    draw = random.Random(seed)
    height, words, mark = draw.choice([2, 5, 30]), draw.choice(WORDS), draw.choice("..,")
    makers = [lambda: draw.randint(-50, 5000), lambda: round(draw.uniform(-99, 999), 2),
              lambda: draw.choice(words)]
    columns = [[make() for _ in range(height)] for make in draw.choices(makers, k=draw.randint(2, 6))]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=draw.choice(",;\t| "))
    if draw.random() < 0.75:
        writer.writerows([[draw.choice(["Report", "Sales, by month"])]] * draw.randint(0, 1))
        writer.writerow(draw.choice(["size ", "x"]) + name for name in "abcdef"[: len(columns)])
    writer.writerows([str(cell).replace(".", mark) for cell in row] for row in zip(*columns))
    run = subprocess.run("nn-prep table --dtype f64 -o out".split(), input=text.getvalue().encode())
    assert run.returncode in (0, 1)
    refused += run.returncode
    if run.returncode == 0:
        [(_, parts)] = nnt.read("out")
        expected = [np.array(c)[:, None] == np.unique(c) if c[0] in words else c for c in columns]
        assert np.array_equal(parts["rows"], np.column_stack(expected)), text.getvalue()
assert refused < 20
EOF
}

@test "what can be read in two ways is refused, with the option that settles it" {
    refuses "line 2: '1,234' may be*--decimal" table 'a\tb\n1,234\t5\n'
    gives '1234 5|' 'a\tb\n1,234\t5\n' --decimal point
    cp table.nnt train.nnt
    gives '2500 5|' 'a;b\n2,500;5\n' --like train.nnt
    gives '1.234 5|' 'a\tb\n1,234\t5\n' --decimal comma
    refuses "line 2: '1.234' may be*--decimal" table 'a;b\n1.234;5\n'
    refuses "line 2, column 2 (b): '3,750' is ambiguous*--decimal" table 'a\tb\n1.5\t3,750\n'

    refuses 'line 1 may be a header*--header' table 'a,b\nx,y\nz,w\n'
    gives '1 0 0 1|0 1 1 0|' 'a,b\nx,y\nz,w\n' --header yes
    gives 'y 1 0|w 0 1|' 'a,b\nx,y\nz,w\n' --label b
    refuses 'line 1 may be a header' table 'about 1,2\n3,4\n5,6\n'
    refuses 'line 1 may be a header' table '1.5x\n3\n5\n'
    refuses 'line 1 may be a header' table '0,1,2\n.5,.25,1\n'

    refuses '--separator comma or --separator space' table 'Flat 1,5\nFlat 2,5\n'
    refuses 'before line 2*--skip 1*--separator' table 'mass\n1,5\n2,5\n'
    gives '1.5|2.5|' 'mass\n1,5\n2,5\n' --separator semicolon
    gives '1 5|2 5|' 'mass\n1,5\n2,5\n' --skip 1
    refuses 'before line 2' table 'a b\nr1 1 2\nr2 3 4\n' --header yes
    refuses 'before line 2' table 'id,price\n1,12,90\n2,3,50\n'
    refuses 'before line 2' table 'id city\n1 New York\n2 San Jose\n'
    refuses 'column 1 has no name*--id 1' table ',a\n0.5,5\n1,6\n'
    gives '5|6|' ',a\n0.5,5\n1,6\n' --id 1
}

@test "--missing keep writes NaN, which no network is given" {
    local text='size,kind,class\n1,p,x\n,q,y\n5,NaN,x\n7,p,\n'
    gives 'x 1 1 0|y nan 0 1|x 5 nan nan|' "$text" --label class --missing keep
    mv table.nnt gaps.nnt
    gives 'nan 1 0|' 'size,kind\nNA,p\n' --like gaps.nnt
    table "$text" --label class --missing mean
    nn-init --data table.nnt dense softmax >model.nnt
    refuses 'gaps.nnt: row 2: value 1 is NaN' nn-init --data gaps.nnt norm dense softmax
    for tool in nn-train-cpu nn-eval; do
        refuses 'gaps.nnt: row 2: value 1 is NaN' $tool -o out model.nnt gaps.nnt
    done
    refuses 'u8' table 'a,b\n1,2\n,3\n' --missing keep --dtype u8

    run -0 --separate-stderr table 'a\n1\n\n3\nNaN\n\n' --missing keep
    [[ $output = '1|3|nan|' && $stderr = *'line 3 is blank'* ]]
    run -0 --separate-stderr table 'a\n\n1\nNaN\n\n' --missing keep
    [ -z "$stderr" ]
}

@test "a missing value is refused, dropped or filled, and is never a silent 0" {
    text='size,kind,class\n1,p,x\nNA,q,y\n5,,x\n3,p,y\n7,p,\n'
    refuses 'line 3, column 1 (size): *--missing' table "$text" --label class
    run -0 --separate-stderr table "$text" --label class --missing drop
    [[ $output == 'x 1 1|y 3 1|' && $stderr == *'dropped 3 of 5 rows'* ]]
    [ "$(nn-dump --format kaldi --labels table.nnt | xargs)" = '1 x 4 y' ]
    gives 'x 1 1 0|y 3 0 1|x 5 0.6666667 0.33333334|y 3 1 0|' "$text" --label class --missing mean
    for cell in '' NA n/a '#N/A' NaN NULL '?' '\\N' '<NA>' '#NV'; do
        gives '1 1|2 2|3 3|' "a,b\n1,1\n$cell,2\n3,3\n" --missing mean
    done
    refuses "'b' has no values" table 'a,b\n1,\n2,\n' --missing mean
    refuses 'every row has a missing value' table 'a,b\n1,\n2,\n' --missing drop
}

@test "the penguins are refused for their NA cells, and their text becomes one-hot" {
    need "$SHARED/files/csv/penguins.csv"
    cp "$SHARED/files/csv/penguins.csv" .
    refuses 'penguins.csv: line 5, column 3 (bill_length_mm)*--missing' \
        nn-prep table --label species penguins.csv
    nn-prep table --label species --missing drop -o out penguins.csv
    [ "$(nn-info out | value rows)" = 333 ]
    [ "$(nn-dump --labels out | sed -n 1p | xargs)" = 'Adelie 0 0 1 39.1 18.7 181 3750 0 1 2007' ]
}

@test "a column of numbers never turns into categories" {
    refuses "line 3, column 2 (b): '1.5x' is not a number" table 'a,b\n1,2\n3,1.5x\n5,6\n'
    refuses "line 2, column 2 (b): '1.5x' is not a number" table 'a,b\n3,1.5x\n5,6\n'
    refuses "line 3, column 2 (b): '1.5x' is not a number" table 'a,b\n1,2\n3,1.5x\n' --target b
    refuses "line 4, column 2 (b): '7' is a number among text" table 'a,b\n1,p\n2,q\n3,7\n'
    for cell in inf 1e999 0x10; do
        refuses "'$cell' is not a number" table "a,b\n1,2\n3,$cell\n"
    done
    for cell in 12% 'USD 5k' 2024-01-31 '1 23' '39.1 mm' 'R 12.90' '(5)'; do
        refuses "'$cell' is not a number*--text" table "a,b\n1,$cell\n2,$cell\n"
    done
    gives '1 1 0 0|2 0 0 1|3 0 1 0|' 'a,b\n1,10\n2,NA\n3,2\n' --text b
}

@test "a fault far down the file is found before anything is written" {
    { echo a,b && seq 5000 | sed 's/$/,1/' && echo '7,"1,5"'; } >late.csv
    refuses "late.csv: line 5002, column 2 (b): '1,5' is not a number" nn-prep table late.csv
    [ -z "$output" ]
}

@test "broken tables are refused by line" {
    refuses 'line 3 has 1 cell, but the table has 2' table 'a,b\n1,2\n3\n4,5\n'
    refuses 'line 3 has 3 cells, but the table has 2' table 'a,b\n1,2\n3,4,5\n6,7\n'
    refuses 'line 3: a quote is never closed' table 'a,b\n1,x\n2,"y\n3,z\n'
    refuses 'line 3, column 2: a quote is out of place' table 'a,b\n1,x\n2,5" disk\n3,z\n'
    refuses 'line 1 holds a zero byte*--encoding' table '\xff\xfea\0,\0b\0\n\0'
    refuses 'holds no rows' table '\n\n'
    refuses 'has a header, but no rows' table 'a,b\n' --label b
    refuses 'cannot be stored as f32' table 'a,b\n1e300,1\n'
}

@test "columns are chosen by name or number" {
    text='id,a,"b, c",d,e\nr1,1,2,3,4\nr2,5,6,7,8\n'
    gives '4 3 2 1|8 7 6 5|' "$text" --target e,d --columns 3,a --id id
    [ "$(nn-dump --format kaldi table.nnt | head -c 3)" = 'r1 ' ]
    gives '2 1 3 4|6 5 7 8|' "$text" --target 'b, c' --ignore id
    gives '1 2 3|5 6 7|' "$text" --columns 2-4
    refuses "--label: no single column is named 'f'; they are: id, a" table "$text" --label f
    refuses "'a' is a target already" table "$text" --target a --columns a,d
    refuses "several columns are named 'a'" table 'a,a\n1,2\n'
    fails 2 'not both' table "$text" --label a --target d
}

@test "--dtype f64 keeps every digit, and targets always do" {
    gives '300000.123456789 0.1234567890123456|' 'a,b\n0.1234567890123456,300000.123456789\n' \
        --target b --dtype f64
    gives '300000.123456789 0.12345679|' 'a,b\n0.1234567890123456,300000.123456789\n' --target b
}

@test "likely slips in categories are warned of" {
    run -0 --separate-stderr table 'a,b\n1,Male\n2,male\n' --label b
    [[ $stderr == *"'Male' and 'male' differ only in letter case"* ]]
    run -0 --separate-stderr table "a,b\n$(seq 30 | sed 's/.*/&,name&/')"
    [[ $stderr == *"column 'b'"*--id* ]]
    run -0 --separate-stderr table "a,b\n$(seq 30 | sed 's/$/,male/')\n31,male."
    [[ $stderr == *"'male.' is in only one row of 31"* ]]
}

@test "--like gives a test file the training file's columns, categories and means" {
    printf 'id,size,kind,class\na,1,p,x\nb,3,q,y\nc,8,r,x\nd,4,r,x\n' >train.csv
    nn-prep table --label class --id id --missing mean train.csv >train.nnt
    nn-prep table --like train.nnt train.csv | cmp - train.nnt
    gives 'y 4 0 0 1|x 9 0.25 0.25 0.5|' 'Class;extra;KIND;size\ny;?;r;NA\nx;!;;9\n' --like train.nnt
    [ "$(nn-dump train.nnt table.nnt | wc -l)" = 6 ]
    gives '2 0 1 0|' 'kind,size\nq,2\n' --like train.nnt
    gives '2 0 1 0|' 'kind,class,size\nq,,2\n' --like train.nnt
    refuses "line 2, column 1 (kind): 's' is a category" table 'kind,size\ns,2\n' --like train.nnt
    refuses "lacks the column 'size' of train.nnt" table 'kind,mass\nq,2\n' --like train.nnt
    refuses "'big' is not a number" table 'kind,size\nq,big\n' --like train.nnt
    refuses '--missing' table 'kind,size\nq,\n' --like train.nnt --missing refuse

    printf 'size,kind,class\n1,p,x\n3,q,y\n8,s,y\n' | nn-prep table --label class >apart.nnt
    refuses "'kind' has the category 's' here, but not in" nn-dump -o out train.nnt apart.nnt
}

@test "a category more or less is named, with its column" {
    printf 'a,b,c\np,x,1\nq,y,2\n' | nn-prep table >two.nnt
    printf 'a,b,c\np,x,1\nq,y,2\nr,y,3\n' | nn-prep table >three.nnt
    refuses "column 'a' has the category 'r' here" nn-dump -o out two.nnt three.nnt
    refuses "column 'a' lacks the category 'r' here" nn-dump -o out three.nnt two.nnt
}

@test "--like does not force its decimal mark on a table that was saved otherwise" {
    printf 'a;b\n1.500,5;2,25\n' | nn-prep table --decimal comma >train.nnt
    refuses "column 1 (a): '1.500' is ambiguous*--decimal" table 'a,b\n1.500,2.250\n' --like train.nnt
    refuses "'1.500' is ambiguous" table 'a\tb\n1.500\t2.25\n' --like train.nnt
    gives '1.5 2.25|' 'a,b\n1.500,2.250\n' --like train.nnt --decimal point
    gives '1500 2250|' 'a,b\n1.500,2.250\n' --like train.nnt --decimal comma
    gives '1500 2250|' 'a;b\n1.500;2.250\n' --like train.nnt
}

@test "--like warns of rows that lose their names, and can score those without labels" {
    printf 'id,x,class\na,1,p\nb,2,q\n' >train.csv
    nn-prep table --label class --id id --missing mean train.csv >train.nnt
    fails 0 "lacks the column 'id'" table 'x\n3\n' --like train.nnt
    some='id,x,class\nc,3,p\nd,4,\n'
    fails 0 'dropped 1 of 2*--no-labels' table "$some" --like train.nnt
    refuses '--no-labels' table "$some" --like train.nnt --missing refuse
    run -0 table "$some" --like train.nnt --no-labels
    [ "$output" = '3|4|' ]
    fails 2 'needs --like' table "$some" --no-labels
}

@test "what pandas, NumPy, R and databases write gives the clean file's bytes" {
    printf 'a,b,c\n1.5,20,0.25\n-2,30,4\n' | nn-prep table >clean.nnt
    while read -r text; do
        echo "$text"
        printf '%b' "$text" | nn-prep table 2>&1 | cmp - clean.nnt
    done <<'EOF'
,a,b,c\n0,1.5,20,0.25\n1,-2.0,30,4.0\n
;a;b;c\n0;1,5;20;0,25\n1;-2,0;30;4,0\n
# a b c\n1.500e+00 2.000e+01 2.500e-01\n-2.000e+00 3.000e+01 4.000e+00\n
# a,b,c\n1.5 20 0.25\n-2 30 4\n
# made "today\n# a,b,c\n1.5,20,0.25\n-2,30,4\n# the end\n
#run 7\na,b,c\n1.5,20,0.25\n# 3,4,5\n-2,30,4\n
"","a","b","c"\n"1",1.5,20,0.25\n"2",-2,30,4\n
"";"a";"b";"c"\n"1";1,5;20;0,25\n"2";-2;30;4\n
"a" "b" "c"\n"1" 1.5 20 0.25\n"2" -2 30 4\n
a\tb\tc\n1\t1.5\t20\t0.25\n2\t-2\t30\t4\n
  a  | b  |  c   \n-----+----+------\n 1.5 | 20 | 0.25\n  -2 | 30 |    4\n(2 rows)\n\n
a|b|c\n1.5|20|0.25\n-2|30|4\n(2 Zeilen)\n
+-----+----+------+\n| a   | b  | c    |\n+-----+----+------+\n| 1.5 | 20 | 0.25 |\n|  -2 | 30 |    4 |\n+-----+----+------+\n
a    b   c   \n---  --  ----\n1.5  20  0.25\n-2   30  4   \n
a\tb\tc\n1.5\t20\t0.25\n-2\t30\t4\n\\.\n
```csv\na,b,c\n1.5,20,0.25\n-2,30,4\n```\n
EOF
    gives '21|22|' '"mpg"\n"Fiat 128" 21\n"Valiant" 22\n'
    [ "$(nn-dump --format kaldi table.nnt | head -c 9)" = 'Fiat_128 ' ]
}

@test "pandas' numbered columns are a header" {
    text=',0,1,2\n0,1.5,2.5,3.5\n1,4.5,5.5,6.5\n'
    gives '1.5 2.5 3.5|4.5 5.5 6.5|' "$text"
    gives '1.5 2.5 3.5|4.5 5.5 6.5|' "$text" --id 1 --header yes
    gives '2.5 1.5 3.5|5.5 4.5 6.5|' "$text" --id 1 --target 1
    cp table.nnt train.nnt
    printf '%b' "$text" | nn-prep table --like train.nnt | cmp - train.nnt
    gives '1.5|2.5|' ',0\n0,1.5\n1,2.5\n'
}

@test "remarks are passed over, but not names and cells that begin with #" {
    for top in '# station 5\n# in metres\n' '#station 5\n\n#\n' '# depth\n' '# 12, or 13\ndepth\n'; do
        gives '1.5|2.5|3|' "${top}1.5\n2.5\n# moved\n3\n"
    done
    refuses 'commas may part cells' table '# in metres\n1,5\n2,25\n'
    gives '1.5|2.25|' '# in metres\n1,5\n2,25\n' --separator semicolon
    for name in '#' '#id' '# of rooms'; do
        gives '1 5|2 6|' "$name,b\n1,5\n2,6\n"
        [ "$(nn-info table.nnt | value feature.column.1)" = "$name" ]
    done
    gives '5|6|' '# b\n1 5\n2 6\n' --id '#'
    gives '#f00 1|#0f0 2|red 3|' '#f00,1\n#0f0,2\nred,3\n' --label 1
    gives '# 7 1|x 2|' 'a,b\n# 7,1\nx,2\n' --label a
    gives '1 5|' '# a,b\n1,5\n' --target '# a'
}

@test "numbers and amounts are read as each locale writes them" {
    while IFS='|' read -r small large; do
        gives '12.5 1|-1234567.5 2|' "a\tb\n$small\t1\n$large\t2\n"
    done <<'EOF'
12.5|-1,234,567.5
12,5|-1.234.567,5
12,5|−1\xc2\xa0234\xc2\xa0567,5
12.5|-12,34,567.5
$12.50|($1,234,567.50)
R$ 12,50|-R$ 1.234.567,50
CHF 12.50|CHF-1’234’567.50
12,50\xc2\xa0€|-1\xe2\x80\xaf234\xe2\x80\xaf567,50\xc2\xa0€
€ 12,50|€ -1.234.567,50
12,50 kr.|-1.234.567,50 kr.
12,50zł|-1 234 567,50zł
RM12.50|-RM1,234,567.50
Rp12,50|-Rp1.234.567,50
EOF
    gives '15.5|3|' 'price\nCHF 15,50\nCHF 3,00\n'
    gives '1.5 12.9|' 'a,b\n1.5,"R$ 12,90"\n'
    gives '1234.5 1000|' 'a;b\n1.234,5;1.000\n'
    refuses "column 2 (b): 'R\$ 1.234' is ambiguous" table 'a,b\n1,R$ 1.234\n'
    refuses "column 1 (a): '1.000' is ambiguous" table 'a\tb\n1.000\t1.234.567\n'
    refuses "column 2 (b): '€6' is not in \$" table 'a,b\n1,$5\n2,€6\n'
    gives '1 1 0|2 0 1|' 'a,b\n1,EUR1\n2,Python 3.10\n'
    refuses "column 2 (b): 'PHP 3' is not a number" table 'a;b\n1;PHP 15,50\n2;PHP 3\n'
    gives '1 2|' 'USD 2020,USD 2021\n1,2\n'
}

@test "a stray quote loses no rows in silence" {
    refuses 'line 2: a quote opens*line 4' table 'a\tb\n1\t"x\n2\ty\n3\t5"\n4\tz\n'
    refuses 'line 2: a quote opens*line 3' table 'a\tb\tc\n"x\t1\t1\n2\t2\t5"\n4\t4\tz\n5\t5\tz\n'
    fails 0 'line 2: a quote opens' table 'a,b\n1,"x\n2,y\n3,5"\n4,z\n'
    gives '5" 1|x 2|' 'a\tb\n1\t5"\n2\tx\n' --label b
    run -0 table 'a\tb\tc\n1\t"x\ny"\t2\n' --label b
    [ "$output" = 'x\ny 1 2|' ]
    run -0 table 'a,b\n1,"x\ny, z"\n' --label b
    [ "$output" = 'x\ny, z 1|' ]
}

@test "names are escaped in one way, which is undone where a table shows it" {
    gives 'x\\ty 1|x\ty 2|\"q" 3|' 'a,b\n1,x\\ty\n2,"x\ty"\n3,"""q"""\n' --label b
    nn-dump --labels table.nnt >dumped
    nn-prep table --label 1 dumped | nn-dump --labels | cmp - dumped
    gives 'C:\\temp 1|' 'C:\\temp\t1\n' --label 1
    gives 'x\ty 1|' 'x\\ty\t1\n' --label 1 --escapes yes
    gives 'x\\\\y 1|' 'x\\\\y\t1\n' --label 1 --escapes no
}

@test "--encoding reads other text, and refusals name it" {
    # Long enough for a character to lie across two blocks.
    { printf 'größe\tpreis\r\n' && seq 9000 | sed 's/.*/&\t& €\r/'; } >plain
    nn-prep table --target größe plain >clean.nnt
    for encoding in UTF-16 WINDOWS-1252 GB18030; do
        iconv -f UTF-8 -t $encoding plain >other
        refuses '--encoding' nn-prep table --target größe other
        gzip <other | nn-prep table --target größe --encoding $encoding | cmp - clean.nnt
    done
    refuses 'is not UTF-8 near line 2' table 'a,b\n1,\xff\n' --encoding UTF-8
    refuses 'is not UTF-16LE' table '1\0\n\0x' --encoding UTF-16LE
    fails 2 "--encoding: 'runes'" table '1\n' --encoding runes
}

@test "values that f32 would blur draw a warning, and those it only rounds do not" {
    fails 0 "column 't'*--dtype f64" table 't,k\n1700000001,p\n1700000050,q\n'
    fails 0 "column 't'*--dtype f64" table 't\n1700000001\n0\n1700000050\n'
    fails 0 "column 't'*--dtype f64" table 't\n60000.0001\n60000.0002\n'
    run -0 --separate-stderr table 't\n1700000001\n1700000050\n' --dtype f64
    [ -z "$stderr" ]
    run -0 --separate-stderr table 'a,b,c\n331002651,0.123456789,0.3\n83783942,0.5,0.30000000000000004\n'
    [ -z "$stderr" ]
}

@test "labels that look alike are named in pairs" {
    while IFS='|' read -r one other; do
        fails 0 "'$(printf '%b' "$one")' and '$(printf '%b' "$other")'" \
            table "a,b\n1,$one\n2,$other\n" --label b
    done <<'EOF'
1|1.0
1|01
<=50K|<=50K.
caf\xc3\xa9|cafe\xcc\x81
Übel|übel
dog bark|dog_bark
a b|a\xc2\xa0b
EOF
    distinct=$(printf '1,%s\n' 1 -1 10 1.5 B B+ B- '<=50K' '>50K' . ..)
    run -0 --separate-stderr table "a,b\n$distinct" --label b
    [ -z "$stderr" ]
}

@test "lists and folders share the encodings, the missing label and the warning of tables" {
    numpy <<<'np.save("dot.npy", np.zeros((1, 2, 2), "u1"))'
    nn-prep npy dot.npy | nn-dump --format png >é.png
    printf '# pets\né.png\tcat\né.png\tCat\n' >list
    fails 0 "the classes 'cat' and 'Cat'" nn-prep image --list list -o clean.nnt
    iconv -f UTF-8 -t WINDOWS-1252 list >other
    refuses '--encoding' nn-prep image --list other
    nn-prep image --list other --encoding WINDOWS-1252 | cmp - clean.nnt
    printf 'é.png\t\\N\n' >>list
    refuses 'has no label' nn-prep image --list list

    mkdir -p pets/dog pets/Dog
    cp é.png pets/dog && cp é.png pets/Dog
    fails 0 "the classes 'Dog' and 'dog'" nn-prep image pets -o out
}

@test "--like follows a table with no header, with or without its answers" {
    printf '1,10,p\n2,20,q\n' | nn-prep table --target 2 >train.nnt
    gives '30 3 0 1|' '3,30,q\n' --like train.nnt
    gives '3 0 1|' '3,q\n' --like train.nnt
    refuses 'has 4 columns, but train.nnt had 3' table '3,30,q,1\n' --like train.nnt
}

@test "the limits on categories and columns are refused" {
    { echo a,b && seq 20000 | sed 's/.*/&,name&/'; } >names.csv
    refuses 'line 10002, column 2 (b): past the limit of 10000 categories*--id' nn-prep table names.csv
    seq -s , 1048577 >wide.csv
    refuses 'past the limit of 1048576 columns' nn-prep table wide.csv
}

@test "memory does not grow with the rows" {
    [ -z "$NNPIPE_SANITIZE" ] || skip "the sanitizers hold on to freed memory"
    awk 'BEGIN { print "a,b,c"; for (i = 0; i < 1000000; i++) print i / 8 "," i % 7 ",k" i % 5 }' |
        command time -f %M -o peak nn-prep table --label b | nn-info >facts
    holds "$(value rows <facts) == 1000000 && $(cat peak) < 20000"
}
