#!/bin/bash
# Compares device runs with host-only runs in a real Cactus, for the cases of cases.txt.
#
#   CACTUS_EXE=path run.sh [CASE...]
#
# RANKS (1 2 4), MODELS (copy map), JOBS (1), MPIRUN and WORK, a directory to keep, may be set.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
: "${CACTUS_EXE:?names no Cactus executable}" "${RANKS:=1 2 4}" "${MODELS:=copy map}" "${JOBS:=1}" "${MPIRUN:=mpirun}"
# shellcheck source=packaging/mpi-environment
. "$here/../../packaging/mpi-environment"
export OMPI_MCA_mpi_yield_when_idle=1 OMP_WAIT_POLICY=passive

# A case's lines, after those of its parents.
lines_of() {
    awk -v wanted="$1" '
        function print_case(name,    list, count, n) {
            count = split(parents[name], list)
            for (n = 1; n <= count; n++) print_case(list[n])
            printf "%s", body[name]
        }
        /^\[/ { gsub(/[][]/, ""); split($0, head, ":"); name = head[1]; parents[name] = head[2]; next }
        /^[^#]/ { body[name] = body[name] $0 "\n" }
        END { print_case(wanted) }' "$here/cases.txt"
}

directive() { lines_of "$1" | sed -n "s/^@$2 //p"; }

# A case's parameter file, with further lines from standard input. A later setting replaces an
# earlier one, and a line -Thorn removes that thorn and its settings.
parameters() {
    { cat "$here/../wave.par"; lines_of .all; lines_of "$1"; cat; } | awk '
        /^-/ { removed[substr($1, 2)] = 1 }
        /^ActiveThorns/ { gsub(/"/, ""); for (n = 3; n <= NF; n++) thorns[$n] = 1; next }
        /^[A-Za-z]/ { settings[$1] = $0 }
        END {
            for (thorn in thorns) if (!(thorn in removed)) active = active " " thorn
            print "ActiveThorns = \"" active "\""
            for (name in settings) if (!(substr(name, 1, index(name, ":") - 1) in removed)) print settings[name]
        }'
}

# launch CASE MODEL RANKS [SETTING]: one run in the present directory. The model "host" has no device.
launch() {
    local file=${1#.}.par device host
    if [ "$2" = host ]; then
        read -r device host < <(directive "$1" twin)
        printf -- '-OpenCLRunTime\n-Accelerator\nOpenCLWave::use_device = no\n' |
            parameters "$1" | sed "s/${device:-^$}/${host:-}/g" >"$file"
    else
        printf 'OpenCLRunTime::memory_model = "%s"\n%s\n' "$2" "${4:-}" | parameters "$1" >"$file"
    fi
    local threads
    threads=$(directive "$1" threads)
    OMP_NUM_THREADS=${threads:-1} timeout 900 $MPIRUN -np "$3" "$CACTUS_EXE" "$file" >>log 2>&1 </dev/null
}

# run CASE MODEL RANKS: all of a case's runs, in a new directory named after the model.
run() (
    mkdir "$2" && cd "$2" && launch "$@" || exit
    for next in $(directive "$1" then); do launch "$next" "$2" "$3" || exit; done
    for next in $(directive "$1" then-resized); do launch "$next" "$2" $(($3 % 4 + 1)) || exit; done
)

# The numbers in a directory's ASCII files, and those of IOBasic.
numbers() {
    find "$1" -name '*.asc' | LC_ALL=C sort | xargs -r grep -hv -e '^#' -e '^$'
    grep -sE '^ +[0-9]+ +[0-9.]+ \|' "$1/log"
    return 0
}

# agree FILE FILE [TOLERANCE]
agree() {
    [ -s "$1" ] && ! grep -qi 'nan\|inf' "$1" "$2" || return
    [ -n "${3:-}" ] || { cmp -s "$1" "$2"; return; }
    [ "$(wc -w <"$1")" = "$(wc -w <"$2")" ] && paste "$1" "$2" | awk -v most="$3" '
        { for (n = 1; n <= NF / 2; n++) if (($n - $(n + NF / 2)) ^ 2 > most ^ 2) exit 1 }'
}

# step_bytes CASE RANKS: the bytes up and down in the third step, with no output.
step_bytes() (
    mkdir bytes && cd bytes || exit
    for steps in 2 3; do
        launch "$1" copy "$2" "Cactus::cctk_itlast = $steps"$'\nIO::out_every = 0'
    done
    awk '$1 == "total" { up = $2 - up; down = $3 - down } END { print up, down }' log
)

# fault CASE MODEL RANKS: prints what is wrong with the device run, if anything is.
fault() {
    local text expected reference moved
    text=$(directive "$1" fails)
    if [ -n "$text" ]; then
        run "$@" && echo "it did not stop"
        grep -qF -- "$text" "$2/log" || echo "it did not print: $text"
        return
    fi
    [ -d host ] || { run "$1" host "$3" && numbers host >host.txt; }
    [ -e host.txt ] || { echo "the host-only run failed"; return; }
    grep -q OpenCLRunTime_Setup host/log && echo "OpenCLRunTime was active in the host-only run"
    run "$@" || { echo "the run failed"; return; }
    numbers "$2" >"$2.txt"
    agree host.txt "$2.txt" "$(directive "$1" tolerance)" || echo "the output differs from the host-only run's"
    while read -r text; do grep -qF -- "$text" "$2/log" || echo "it did not print: $text"; done < <(directive "$1" shows)
    while read -r text; do grep -qF -- "$text" "$2/log" && echo "it printed: $text"; done < <(directive "$1" lacks)
    for reference in $(directive "$1" reference); do
        for text in "$here/../$reference"/*.asc; do
            numbers "$text" >expected.txt
            numbers "$2/$1/${text##*/}" >found.txt
            agree expected.txt found.txt 1e-12 || echo "the output differs from $text"
        done
    done
    expected=$(directive "$1" "step-bytes $3")
    if [ -n "$expected" ] && [ "$2" = copy ]; then
        moved=$(step_bytes "$1" "$3")
        [ "$moved" = "$expected" ] || echo "a step moved $moved bytes up and down, not $expected"
    fi
}

allows() {
    local list
    list=$(directive "$1" "$2" | tail -n 1)
    [[ " ${list:-$3} " == *" $3 "* ]]
}

# One case on one number of ranks, under each model.
if [ "${1:-}" = --one ]; then
    mkdir -p "$WORK/$2.$3" && cd "$WORK/$2.$3" || exit
    for thorn in $(parameters "$2" </dev/null | sed -n 's/^ActiveThorns = "\(.*\)"/\1/p'); do
        grep -qix " *$thorn" "$WORK/thorns" || { echo "skipped $2 on $3: the executable has no $thorn"; exit; }
    done
    for model in $MODELS; do
        allows "$2" models "$model" || continue
        found=$(fault "$2" "$model" "$3")
        if [ -z "$found" ]; then echo "ok      $2 on $3, $model"; else echo "FAILED  $2 on $3, $model: $found"; fi
    done
    exit 0
fi

all_cases=$(sed -n 's/^\[\([^].:][^]:]*\).*/\1/p' "$here/cases.txt")
for name; do
    grep -qxF -- "$name" <<<"$all_cases" || { echo "There is no case $name in $here/cases.txt" >&2; exit 2; }
done
[ -x "$CACTUS_EXE" ] || { echo "CACTUS_EXE is $CACTUS_EXE, which is no executable" >&2; exit 2; }
keep=${WORK:-}
WORK=$(mktemp -d "${WORK:-${TMPDIR:-/tmp}}/cactus-test.XXXXXX") && WORK=$(realpath "$WORK") || exit

# A copy runs the cases, as under a job manager.
cp "$CACTUS_EXE" "$WORK/cactus" && "$WORK/cactus" --list-thorns >"$WORK/thorns" 2>&1
export CACTUS_EXE=$WORK/cactus WORK MODELS MPIRUN
for name in ${*:-$all_cases}; do
    for ranks in $RANKS; do allows "$name" ranks "$ranks" && echo "$name $ranks"; done
done | xargs -r -L 1 -P "$JOBS" "$here/run.sh" --one | tee "$WORK/results"

count() { grep -c "^$1" "$WORK/results"; }
echo "$(count ok) passed, $(count FAILED) failed, $(count skipped) skipped"
if [ "$(count FAILED)" != 0 ] || [ "$(count ok)" = 0 ]; then
    echo "The runs are in $WORK"
    exit 1
fi
[ -n "$keep" ] || rm -r "$WORK"
