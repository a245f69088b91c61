// Daytona runs one command line and returns its mixed output as text. These Bash scripts build on
// that what native/init.c gives: exact arguments, input, two binary streams and signals.
import { constants } from "node:os";
import type { TaskKind } from "../container/init.ts";

const CHUNK_BYTES = 1 << 20;
/** `feed` exits with this while the task has not taken the input. */
export const NOT_YET = 3;

const { EACCES, ECONNREFUSED, EHOSTUNREACH, EINVAL, EISDIR, ENOENT, ENOTDIR, ENXIO, ETIMEDOUT } =
  constants.errno;

/** `VERB TASK ARGUMENT...`. Each verb can be repeated, and none waits for more than two seconds. */
export const KEEPER = String.raw`cd "$(dirname "$0")" || exit
task=$2
within() {
  for pause in 0.02 0.05 0.1 0.1 0.2 0.2 0.3 0.3 0.3 0.4; do "$@" && return; sleep $pause; done
  return 1
}
size() { stat -c %s "$task/$1"; }
can_pour() { [ -e "$task/in$1" ] || [ -e "$task/end$1" ] || [ -e "$task/exit" ] || [ ! -d "$task" ]; }
pour() {
  for ((n = 0; ; n++)); do
    until within can_pour $n; do :; done
    [ -e "$task/in$n" ] || return
    cat "$task/in$n" && rm "$task/in$n" || return
  done
}
run() {
  bash "$task.sh" < <(pour) >>"$task/1" 2>>"$task/2" &
  echo $! >"$task/pid"
  wait $!
  echo "$? $(size 1) $(size 2)" >"$task/exiting" && mv "$task/exiting" "$task/exit"
}
has_news() { [ -e "$task/exit" ] || (($(size 1) > $1 || $(size 2) > $2)); }
is_taken() { [ ! -e "$task/in$1" ] || [ -e "$task/exit" ]; }
case $1 in
start)
  set -m # A task is a process group, which outlives this call.
  if mkdir "$task"; then
    touch "$task/1" "$task/2"
    (set -m; run) </dev/null >/dev/null 2>&1 &
  fi 2>/dev/null
  for _ in {1..10}; do within test -s "$task/pid" && exit; done; exit 1;;
poll)
  within has_news "$3" "$4"
  cat "$task/exit" 2>/dev/null || echo running
  for stream in 1 2; do
    tail -c "+$(($3 + 1))" "$task/$stream" 2>/dev/null | head -c ${CHUNK_BYTES} | base64 -w0; echo .; shift
  done;;
feed) mv "$task/part$3" "$task/in$3" 2>/dev/null; within is_taken "$3" || exit ${NOT_YET};;
close) touch "$task/end$3";;
signal) kill "-$3" "$(<"$task/pid")" 2>/dev/null; true;;
kill) kill -KILL -- "-$(<"$task/pid")" 2>/dev/null; true;;
forget) rm -rf "$task" "$task.sh";;
esac`;

const IS_FILE = `[ -d "$1" ] && exit ${EISDIR}; [ -e "$1" ] && [ ! -f "$1" ] && exit ${ENXIO}`;

/** Each takes the fields of native/task.c, and an errand exits with an errno as there. */
const TASKS: Record<TaskKind, string> = {
  exec: `cd -- "$1" || exit 126; shift; variables=()
    while [ -n "$1" ]; do variables+=("$1"); shift; done; shift
    exec env -- "\${variables[@]}" "$BASH" -c 'exec -- "$@"' bash "$@"`,
  read: `${IS_FILE}; [ -e "$1" ] || exit ${ENOENT}; cat -- "$1" || exit ${EACCES}`,
  write: `${IS_FILE}; mkdir -p -- "\${1%/*}/" && cat >"$1" || exit ${EACCES}`,
  list: `[ -e "$1" ] || exit ${ENOENT}; [ -d "$1" ] || exit ${ENOTDIR}; cd -- "$1" || exit ${EACCES}
    shopt -s dotglob nullglob
    for name in *; do printf '%d %d %s\\0' $(stat -c '0x%f %s' -- "./$name") "$name"; done`,
  // The input can be slow to end. Read while the clock runs, it would pass an open way off as a timeout.
  dial: `payload=$(base64 -w0)
    said=$(printf %s "$payload" | base64 -d |
      LC_ALL=C timeout 4 bash -c 'cat >"/dev/$0/$1/$2"' "$1" "\${2#::ffff:}" "$3" 2>&1)
    case "$? $said" in
    0*) exit 0;; 124*) exit ${ETIMEDOUT};; *"Connection refused") exit ${ECONNREFUSED};;
    *unreachable | *"No route to host") exit ${EHOSTUNREACH};;
    *"Invalid argument") exit ${ENOENT};; # As Bash ends a look-up that failed.
    *) exit ${EINVAL};;
    esac`,
};

const quoted = (word: string): string => `'${word.replaceAll("'", String.raw`'\''`)}'`;

export function scriptFor(kind: TaskKind, fields: readonly string[]): string {
  return `set -- ${fields.map(quoted).join(" ")}\n${TASKS[kind]}\n`;
}
