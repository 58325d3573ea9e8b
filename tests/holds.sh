# shellcheck shell=sh
# The assertion on real numbers that every shell test shares.

# holds EXPRESSION: a comparison in awk's syntax. To awk, nan, inf and NA are variables that equal
# zero, so any word is refused but a function's name.
holds() {
    if printf '%s\n' "$1" | sed -E 's/[0-9.][eE][-+]?[0-9]//g; s/(sqrt|log|exp)\(//g' |
        grep -q '[[:alpha:]]'; then
        echo "is not all numbers: $1"
        return 1
    fi
    awk "BEGIN { exit !($1) }" || { echo "does not hold: $1"; return 1; }
}
