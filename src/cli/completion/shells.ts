// Each script hands the words so far to `fumehood __complete`, so none outdates with an upgrade.
// The answer's first line is `words`, `files` or `folders`. Each further one is WORD, a tab, MEANING.

const bash = String.raw`_fumehood() {
  local line=$COMP_LINE words=() piece kind word
  # Readline also splits at = and :, so pieces with no space between them are joined again.
  for piece in "@{COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    if [[ @{#words[@]} == 0 || $line == [[:space:]]* ]]; then words+=(""); fi
    words[@{#words[@]}-1]+=$piece
    line=@{line#*"$piece"}
  done
  COMPREPLY=()
  {
    read -r kind
    while IFS=$'\t' read -r word _; do
      if [[ $word == "$2"* ]]; then COMPREPLY+=("$word"); fi
    done
  } < <(fumehood __complete -- "@{words[@]:1}" 2>/dev/null)
  case $kind in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
  esac
}
complete -F _fumehood fumehood`;

const zsh = String.raw`#compdef fumehood
_fumehood() {
  local -a answer
  answer=("@{(@f)$(fumehood __complete -- "@{(@)words[2,CURRENT]}" 2>/dev/null)}")
  compset -P 1 '--*='
  case $answer[1] in
    files) _files ;;
    folders) _files -/ ;;
    *)
      answer=("@{(@)answer[2,-1]/$'\t'/:}")
      _describe fumehood answer
      ;;
  esac
}
if [[ $funcstack[1] == _fumehood ]]; then _fumehood; else compdef _fumehood fumehood; fi`;

const fish = String.raw`function __fumehood
    set -l word (commandline -ct)
    set -l answer (fumehood __complete -- (commandline -opc)[2..] "$word" 2>/dev/null)
    set -l flag (string match -r -- '^--[^=]+=' "$word")
    set -l value (string replace -r -- '^--[^=]+=' '' "$word")
    set -l found $answer[2..]
    switch "$answer[1]"
        case files
            set found (__fish_complete_path "$value")
        case folders
            set found (__fish_complete_directories "$value")
    end
    string join \n -- "$flag"$found
end
complete -c fumehood -f -a '(__fumehood)'`;

const SCRIPTS = { bash, zsh, fish };

export type Shell = keyof typeof SCRIPTS;

export const SHELLS = Object.keys(SCRIPTS) as Shell[];

/** A template cannot hold a dollar before a brace, so the scripts above have `@{` for it. */
export function scriptFor(shell: Shell): string {
  return SCRIPTS[shell].replaceAll("@{", "${");
}
