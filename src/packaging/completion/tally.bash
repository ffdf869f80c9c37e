# Bash completion for tally(1).

_tally() {
    local flags='-I --lang --accounting --heap-limit --collector --native --trace --profile --help --version'
    local limits='--memory --cpu --time --steps --output --written --handles --integer-bits'
    local grants='--allow-read --allow-write --allow-net --allow-isolates --deny'
    local first=2
    case $((COMP_CWORD > 1)):${COMP_WORDS[1]} in
    1:sandbox) flags+=" $limits $grants --name -e --report" ;;
    1:batch) flags+=" $limits $grants --name --test --prelude --input --keep-going --jobs --pool" ;;
    1:grade) flags+=" $limits --allow-read --deny --keep-going --jobs --out" ;;
    *) flags+=' -e -i' first=1 ;;
    esac

    # Finds the flag whose value is being typed, if any. Bash makes words of "=" and ":".
    local current=${COMP_WORDS[COMP_CWORD]} flag='' i
    for ((i = first; i < COMP_CWORD; i++)); do
        case $flag:${COMP_WORDS[i]} in
        ?*:=) ;;
        ?*:*) flag= ;;
        ::) flag=: ;;
        :--help | :-h | :-i | :--version | :--keep-going | :--allow-isolates | :-I?*) ;;
        :-- | :- | :[!-]*) flags='' && break ;;
        *) flag=${COMP_WORDS[i]} ;;
        esac
    done
    [[ $flag && $current == = ]] && current=

    local what=()
    case $flag in
    '')
        if [[ $flags && $current == -* ]]; then
            what=(-W "$flags")
        elif ((COMP_CWORD == 1)); then
            what=(-f -W 'sandbox batch grade')
        else
            what=(-f)
        fi
        ;;
    -I | --out) what=(-d) ;;
    --accounting) what=(-W 'precise blame-child blame-parent off') ;;
    --lang) what=(-W 'r7rs r5rs sicp mit racket') ;;
    --collector) what=(-W 'frugal adaptive') ;;
    --native) what=(-W 'on off') ;;
    --trace | --profile | --report | --allow-read | --allow-write) what=(-f) ;;
    --test | --prelude | --input) what=(-f) ;;
    *) [[ " $limits " == *" $flag "* ]] && what=(-W none) ;;
    esac
    COMPREPLY=()
    ((${#what[@]} == 0)) || mapfile -t COMPREPLY < <(compgen "${what[@]}" -- "$current")
}

complete -o filenames -F _tally tally
