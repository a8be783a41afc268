# Offers the commands or flags in the help of the words before the first flag.
function __listwatch_choices
    set --local command
    for word in (commandline --tokenize --current-process --cut-at-cursor)[2..]
        string match --quiet -- '-*' $word; and break
        set --append command $word
    end
    listwatch $command --help 2>/dev/null |
        sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p; s/^ +(-., )?(--[a-z-]+) .*/\2/p'
end
complete --command listwatch --arguments '(__listwatch_choices)'
complete --command listwatch --condition 'string match --quiet --invert -- "-*" (__listwatch_choices)' --no-files
