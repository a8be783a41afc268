# shellcheck shell=bash
# Offers the commands or flags in the help of the words before the first flag, or else files.
_listwatch() {
  local word command=() choices
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word != -* ]] || break
    command+=("$word")
  done
  choices=$("$1" "${command[@]}" --help 2>/dev/null |
    sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p; s/^ +(-., )?(--[a-z-]+) .*/\2/p')
  [[ $2 == -* || $choices != -* ]] || choices=
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$2")
}
complete -o default -F _listwatch listwatch
