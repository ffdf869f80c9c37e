# Fish completion for tally(1).

function __tally_command_is
    set -l words (commandline -opc)
    contains -- "$words[2]" $argv
end

set -l first 'test (count (commandline -opc)) -eq 1'
complete -c tally -n $first -a sandbox -d 'Run an untrusted program'
complete -c tally -n $first -a batch -d 'Run many, and report on each'
complete -c tally -n $first -a grade -d 'Mark a class by an assignment'

complete -c tally -n 'not __tally_command_is batch grade' -s e -x -d 'Run an expression instead of a file'
complete -c tally -n 'not __tally_command_is sandbox batch grade' -s i -d 'Load the file, and then prompt'
complete -c tally -s I -x -a '(__fish_complete_directories)' -d 'Look for libraries in a folder'
complete -c tally -l accounting -x -a 'precise blame-child blame-parent off' \
    -d 'Who is charged for shared objects'
complete -c tally -l heap-limit -x -d 'Limit the whole heap'
complete -c tally -l lang -x -a 'r7rs r5rs sicp mit racket' -d 'The dialect of files with no #lang'
complete -c tally -l collector -x -a 'frugal adaptive' -d 'How much memory the collector takes'
complete -c tally -l native -x -a 'on off' -d 'Compile hot procedures to machine code'
complete -c tally -l trace -r -d 'Record charges, collections and shutdowns'
complete -c tally -l profile -r -d 'Sample Scheme stacks for a flame graph'
complete -c tally -s h -l help -d 'Print a summary of the command line'
complete -c tally -l version -d 'Print the version'

set -l guest -c tally -n '__tally_command_is sandbox batch grade'
complete $guest -l name -x -d 'Name the sandbox'
complete $guest -l memory -x -a none -d 'Limit the memory that the guest keeps'
complete $guest -l cpu -x -a none -d 'Limit processor time'
complete $guest -l time -x -a none -d 'Limit time by the wall clock'
complete $guest -l steps -x -a none -d 'Limit calls and turns of loops'
complete $guest -l output -x -a none -d 'Limit standard output and error'
complete $guest -l written -x -a none -d 'Limit the bytes written to granted files'
complete $guest -l handles -x -a none -d 'Limit open files and sockets'
complete $guest -l integer-bits -x -a none -d 'Limit the size of one integer'
complete $guest -l allow-read -r -d 'Let the guest read a file or folder'
complete $guest -l allow-write -r -d 'Let the guest write a file or folder'
complete $guest -l allow-net -x -d 'Let the guest listen at or connect to HOST:PORT'
complete $guest -l allow-isolates -d 'Let the guest start isolates'
complete $guest -l deny -x -d 'Take a built-in away'

complete -c tally -n '__tally_command_is sandbox' -l report -r -d 'Write a JSON report'

set -l many -c tally -n '__tally_command_is batch grade'
set -l batch -c tally -n '__tally_command_is batch'
complete $batch -l test -r -d 'Run a test on each file'
complete $batch -l prelude -r -d 'Load a file first'
complete $batch -l input -r -d 'Give each guest a standard input'
complete $many -l keep-going -d 'After an error, go on with the next form'
complete $many -l jobs -x -d 'Run this many files at a time, in isolates (one for each core)'
complete $batch -l pool -x -d 'Share memory among the files under way'

complete -c tally -n '__tally_command_is grade' -l out -x -a '(__fish_complete_directories)' \
    -d 'Put the results in a folder'
