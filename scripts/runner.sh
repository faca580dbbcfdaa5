#!/usr/bin/env bash
# Runs suites, one at a time or side by side, and sums up their results. A failure does not stop the other suites.

summary=""
status=0
queued_names=()
queued_commands=()

record() { summary+=$(printf '  %-8s %s' "$1" "$2")$'\n'; }
fail() { record FAILED "$1"; status=1; }
in_ci() { [ "${CI:-}" = true ]; }

# Some programs catch Ctrl-C and exit as usual, after which bash would go on to the next suite.
trap 'exit 130' INT

# skip NAME REASON
skip() {
    if in_ci; then fail "$1: $2"; else record skipped "$1: $2"; fi
}

# suite NAME COMMAND...: runs it now.
suite() {
    local name=$1 started=$SECONDS
    shift
    printf '\n== %s\n' "$name"
    if "$@"; then record ok "$name ($((SECONDS - started)) s)"; else fail "$name"; return 1; fi
}

# queue NAME COMMAND...: leaves it to run_queue.
queue() {
    queued_names+=("$1")
    shift
    queued_commands+=("$(printf '%q ' "$@")")
}

# work_on_queue FOLDER: runs each suite that no other worker has taken, and prints its number when it ends.
work_on_queue() {
    local number started interrupted=""
    trap 'interrupted=1' INT
    for number in "${!queued_names[@]}"; do
        [ -z "$interrupted" ] || return
        # Only one worker can make the folder.
        mkdir "$1/$number" 2>/dev/null || continue
        started=$SECONDS
        (eval "${queued_commands[number]}") </dev/null >"$1/$number/output" 2>&1 3>&- &&
            echo $((SECONDS - started)) >"$1/$number/passed"
        echo "$number"
    done
}

# start_workers COUNT FOLDER: as a pipeline, since bash would make background jobs ignore Ctrl-C.
start_workers() {
    trap : INT
    [ "$1" = 0 ] || work_on_queue "$2" >&3 | start_workers $(($1 - 1)) "$2"
}

# run_queue WORKERS: starts the suites in the order of the queue, and prints each one's output whole when it ends.
run_queue() {
    local folder number
    [ ${#queued_names[@]} != 0 ] || return 0
    folder=$(mktemp -d) || exit
    # shellcheck disable=SC2064  # The variable is local.
    trap "rm -rf '$folder'" EXIT
    printf '\n== %s suites, %s at a time; each prints its output when it ends\n' ${#queued_names[@]} "$1"
    start_workers "$1" "$folder" 3>&1 | {
        # After Ctrl-C, the output so far shows where a suite hung.
        trap '' INT
        while read -r number; do
            printf '\n== %s\n' "${queued_names[number]}"
            cat "$folder/$number/output"
        done
    }
    for number in "${!queued_names[@]}"; do
        if [ -f "$folder/$number/passed" ]; then
            record ok "${queued_names[number]} ($(<"$folder/$number/passed") s)"
        else
            fail "${queued_names[number]}"
        fi
    done
}

# Fails if any suite did.
print_summary() {
    printf '\n== summary, after %s s\n%s' "$SECONDS" "$summary"
    return "$status"
}
