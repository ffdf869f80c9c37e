#compdef tally

local -a common limits many expression program

common=(
  '*-I+[look for libraries in a folder]:folder:_files -/'
  '--accounting=[who is charged for shared objects]:policy:(precise blame-child blame-parent off)'
  '--heap-limit=[limit the whole heap]:size: '
  '--lang=[the dialect of files with no #lang]:dialect:(r7rs r5rs sicp mit racket)'
  '--collector=[how much memory the collector takes]:kind:(frugal adaptive)'
  '--native=[compile hot procedures to machine code]:setting:(on off)'
  '--trace=[record charges, collections and shutdowns]:file:_files'
  '--profile=[sample Scheme stacks for a flame graph]:file:_files'
  '(- *)'{-h,--help}'[print a summary of the command line]'
  '(- *)--version[print the version]'
)
limits=(
  '--name=[name the sandbox]:name: '
  '--memory=[limit the memory that the guest keeps]:size:(none)'
  '--cpu=[limit processor time]:time:(none)'
  '--time=[limit time by the wall clock]:time:(none)'
  '--steps=[limit calls and turns of loops]:count:(none)'
  '--output=[limit standard output and error]:size:(none)'
  '--written=[limit the bytes written to granted files]:size:(none)'
  '--handles=[limit open files and sockets]:count:(none)'
  '--integer-bits=[limit the size of one integer]:bits:(none)'
  '*--allow-read=[let the guest read a file or folder]:path:_files'
  '*--allow-write=[let the guest write a file or folder]:path:_files'
  '*--allow-net=[let the guest listen at or connect to an address]:host and port: '
  '--allow-isolates[let the guest start isolates]'
  '*--deny=[take a built-in away]:name: '
)
many=(
  '--keep-going[after an error, go on with the next form]'
  '--jobs=[run this many files at a time, in isolates (one for each core)]:count: '
)
expression='-e[run an expression instead of a file]:expression: '
program=('(-)1:program:_files' '*:argument:_files')

local subcommand
if (( CURRENT > 2 )) && [[ $words[2] == (sandbox|batch|grade) ]]; then
  subcommand=$words[2]
  shift words
  (( CURRENT-- ))
fi

case $subcommand in
sandbox)
  _arguments -S $common $limits $expression $program '--report=[write a JSON report]:file:_files'
  ;;
batch)
  _arguments -S -A '-*' $common $limits $many \
    '*--test=[run a test on each file]:file:_files' \
    '--prelude=[load a file first]:file:_files' \
    '--input=[give each guest a standard input]:file:_files' \
    '--pool=[share memory among the files under way]:size: ' \
    '*:program:_files'
  ;;
grade)
  _arguments -S $common ${limits:#*--allow-(write|net)*} $many \
    '--out=[put the results in a folder]:folder:_files -/' \
    '1:assignment:_files' '*:submission:_files'
  ;;
*)
  local -a commands=('sandbox:run an untrusted program' 'batch:run many, and report on each'
    'grade:mark a class by an assignment')
  local result=1
  (( CURRENT == 2 )) && _describe command commands && result=0
  _arguments -S $common $expression $program '-i[load the file, and then prompt]' && result=0
  return result
  ;;
esac
