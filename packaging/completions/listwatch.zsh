#compdef listwatch
# Offers the commands or flags in the help of the words before the first flag, or else files.
local word
local -a command choices
for word in "${(@)words[2,CURRENT-1]}"; do
  [[ $word != -* ]] || break
  command+=("$word")
done
choices=($($words[1] $command --help 2>/dev/null |
  sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p; s/^ +(-., )?(--[a-z-]+) .*/\2/p'))
[[ $PREFIX == -* || $choices[1] != -* ]] && compadd -a choices || _files
