# shellcheck shell=bash
# Bash completion for score. It reads subcommands, options and their choices from --help, so they cannot go stale.

_score_offer() {
  mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

# _score_list nodes|jobs: prints the node names or job ids of the cluster that the command line names. It gives up
# after a second, so that a cluster which is down does not hang the prompt.
_score_list() {
  local config=() index pattern='s/^{"id":\([0-9]*\),.*/\1/p'
  for ((index = 2; index < COMP_CWORD; index++)); do
    [[ ! ${COMP_WORDS[index]} =~ ^(-c|--config)$ ]] || config=(-c "${COMP_WORDS[index + 1]}")
  done
  [[ $1 == jobs ]] || pattern='s/^{"name":"\([A-Za-z0-9._-]*\)","state":.*"containment".*/\1/p'
  timeout 1 "${COMP_WORDS[0]}" status --json "${config[@]}" 2>/dev/null </dev/null | sed 's/{/\n{/g' | sed -n "$pattern"
}

_score() {
  local path=("${COMP_WORDS[@]:1:COMP_CWORD > 1}") help value
  COMPREPLY=()
  [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0
  if [[ ${path[*]} == fabric ]] && ((COMP_CWORD > 2)); then path+=("${COMP_WORDS[2]}"); fi
  help=$("${COMP_WORDS[0]}" "${path[@]}" --help 2>/dev/null) || return 0
  # Find the kind of value that the option before the cursor takes, such as FILE or auto|pmi|pmix|none.
  value=$(awk -v option="${COMP_WORDS[COMP_CWORD - 1]}" '/^  -/ && index("," $1 ",", "," option ",") {
    if (substr($0, length($1) + 4, 1) != " ") print $2 }' <<<"$help")

  if [[ $value == NODES ]]; then
    _score_offer -W "$(_score_list nodes)"
  elif [[ $value == *'|'* ]]; then
    _score_offer -W "${value//|/ }"
  elif [[ -n $value ]]; then
    return 0
  elif [[ ${COMP_WORDS[COMP_CWORD]} == -* ]]; then
    _score_offer -W "$(awk '/^  -/ { gsub(",", " ", $1); print $1 }' <<<"$help")"
  elif [[ $help == *Subcommands:* ]]; then
    _score_offer -W "$(sed -n '/^Subcommands:/,$ s/^  \([a-z]*\) .*/\1/p' <<<"$help")"
  elif [[ ${path[*]} == signal && ${COMP_WORDS[COMP_CWORD - 1]} =~ ^[0-9]+$ ]]; then
    _score_offer -W "$(compgen -A signal | sed -n 's/^SIG//p')"
  elif [[ $help == *$'\n  JOB '* ]]; then
    _score_offer -W "$(_score_list jobs)"
  elif [[ $help == *$'\n  NODES '* ]]; then
    _score_offer -W "$(_score_list nodes)"
  elif [[ ${path[*]} == why ]]; then
    _score_offer -W "last $(_score_list jobs) $(_score_list nodes)"
  fi
}

complete -o default -F _score score
