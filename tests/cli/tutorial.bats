#!/usr/bin/env bats
# The examples of nnpipe(7), exactly as they are printed.

load common

make_folders() {
    numpy <<'EOF'
from samples import png, save, wav
random = np.random.default_rng(1)
def photo(path, animal):
    pixels = random.integers(0, 100, (*random.integers(20, 40, 2), 3))
    pixels[::4] += 150 * (animal == "cat")
    png(path, pixels)
def tone(pitch, seconds=0.2):
    time = np.arange(int(16000 * seconds)) / 16000
    return 8000 * np.sin(2 * np.pi * pitch * time * (1 + time)) + random.normal(0, 99, len(time))
for animal in "cat", "dog":
    for i in range(25):
        photo(f"{'photos' if i < 20 else 'more-photos'}/{animal}/{i}.png", animal)
    photo(f"unsorted/a {animal}.png", animal)
pitches = {"a": 300, "i": 1000, "u": 2500}
for i in range(20):
    wav(f"words/yes/{i}.wav", np.stack([tone(400)] * 2, 1), 22050)
    wav(f"words/no/{i}.wav", tone(5000))
    phones = random.permutation(list(pitches))
    wav(f"wav/{i}.wav", np.concatenate([tone(pitches[phone]) for phone in phones]))
    lines = (f"{k * 2000000} {(k + 1) * 2000000} {phone}\n" for k, phone in enumerate(phones))
    save(f"lab/{i}.lab", "".join(lines).encode())
    print(i, "".join(phones), file=open("text", "a"))
print("none ia", file=open("text", "a"))
plans = "".join(f"c{i},{'ab'[i % 2]},{'ny'[i % 2]}\n" for i in range(60))
save("past.csv", f"customer,plan,churn\n{plans}".encode())
save("new.csv", b"customer,plan\nstays,a\n")
wav("heard.wav", np.concatenate([tone(1000), tone(300)]))
EOF
}

@test "the tutorial runs from end to end, and its models learn" {
    make_folders
    sed -n '/^\.Bd -literal/,/^\.Ed/{/^\./d; s/\\e/\\/g; p}' "$ROOT/man/nnpipe.7" >examples
    recipes=$ROOT/share/recipes bash -euo pipefail examples >out
    [ "$(value accuracy <out | head -n 1)" = 1 ]
    [ "$(value 'a cat' <out) $(value 'a dog' <out)" = 'cat dog' ]
    [ "$(value item_accuracy <out | xargs)" = '1 1' ]
    [ "$(value phone_error_rate <out)" = 0 ]
    [ "$(awk '$1 == "heard" && NF == 4 { print $4 }' out | xargs)" = 'i a' ]
    grep -qxE 'heard.[aiu]+' out
    holds "$(value stays <out) > 0.9"
    grep -q 'replaced: accuracy was 1' out
    [ "$(find sheet.png mistakes.png model.onnx -size +1k | wc -l)" = 3 ]
}
