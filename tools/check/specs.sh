# shellcheck shell=bash disable=SC2154
# Part of tools/check-gpu: the stages that run specs. Each file gets a process, so that all cores have work, and a crash
# or a lost device costs little.

# A host starts behind a script, and may build the native device's kernels before it first calls the driver. lua-gpu looks
# at every status itself, and expects some to be errors.
SANITIZER_OPTIONS="--error-exitcode 99 --target-processes all --launch-timeout 120 --report-api-errors no"

# Sets `specs` to the files of the stage of that name. Until there is a Lua, .busted is read as text.
find_specs() {
  local folder name names found all=()
  specs=()
  for folder in $(sed -n '/default = /,/}/p' .busted | grep -o 'spec/[a-z_]*'); do
    all+=("$folder"/*_spec.lua)
  done
  read -ra names <<<"${SPECS:-}"
  [ "${#names[@]}" -gt 0 ] || specs=("${all[@]}")
  for name in "${names[@]}"; do
    mapfile -t found < <(compgen -G "$name" || compgen -G "spec/*/${name#spec/}" | grep -Fx "${all[@]/#/-e}" | sort)
    [ "${#found[@]}" -gt 0 ] || refuse "SPECS names $name, and there is no such spec file."
    specs+=("${found[@]}")
  done
}

# Sets `kinds` to the files of the survey that may run beside any other, and `huge` to the one that may not.
find_kinds() {
  local name
  kinds=() huge=()
  for name in ${KINDS:-$(basename -s _spec.lua spec/survey/*_spec.lua | grep -vx smoke)}; do
    [ -e "spec/survey/${name}_spec.lua" ] || refuse "KINDS names $name, and spec/survey has no such file."
    if [ "$name" = huge ]; then
      huge=(spec/survey/huge_spec.lua)
    else
      kinds+=("spec/survey/${name}_spec.lua")
    fi
  done
}

# Prints each DEVICE/HOST. Every device comes once, each with another host, before any comes again.
pairings() {
  local turn index
  for turn in "${!spec_hosts[@]}"; do
    for index in "${!devices[@]}"; do
      echo "${devices[index]}/${spec_hosts[(index + turn) % ${#spec_hosts[@]}]}"
    done
  done
}

# Prints the tags that no run has, or that this machine cannot run. tools/test would look again for each file.
absent_tags() {
  printf nodevice
  tools/python -c 'import numpy, safetensors, ml_dtypes' 2>/dev/null || printf ,numpy
}

# run_file DEVICE/HOST SCHEDULE FILE [TOOL]: adds a line to the stage's tally. The tool is compute-sanitizer's.
run_file() {
  local device=${1%/*} name log absent=$absent wrapper="" status passed failed unfinished=""
  name=$(basename "$(dirname "$3")")/$(basename "$3" _spec.lua)
  log=$logs/$stage/$(tr -s :/ - <<<"$1/$2/$name${4:+/$4}")
  [ "${has_doubles[$device]}" = true ] || absent+=,doubles
  [ "${natures[$device]}" != emulated ] || absent+=,heavy
  [ -z "${4:-}" ] || wrapper="$sanitizer --tool $4 $SANITIZER_OPTIONS"
  : >"$log.ledger"
  in_time env RUNS="$1/$2" SPEC_ABSENT="$absent" SPEC_LEDGER="$log.ledger" SPEC_WRAPPER="$wrapper" TMPDIR="$scratch" \
    tools/test "$3" >"$log.log" 2>&1
  status=$?
  passed=$(grep -c ^passed "$log.ledger") failed=$(grep -c ^failed "$log.ledger")
  if [ "$failed" -gt 0 ]; then
    note_failure "$1, $2 schedule: $3" "$log.log" "$(sed -n 's/^failed\t//p' "$log.ledger" | tr '\t' '\n')"
  elif [ "$status" -ne "$CUT" ] && ! grep -q '^[0-9]* passed, 0 failed$' "$log.log"; then
    failed=1
    note_failure "$1, $2 schedule${4:+, $4}: $3" "$log.log" \
      "$(grep -m 12 '^=========' "$log.log" || { tail -n 1 "$log.ledger" | cut -f 1,3 && cat "$log.log"; })"
  fi
  if [ "$status" -eq "$CUT" ]; then
    unfinished=$name
    # A spec that hangs is still under way long after it began.
    tail -n 1 "$log.ledger" | awk -F '\t' -v now="$(date +%s)" '$1 == "started" && now - $2 >= 20 { print now - $2, $3 }' |
      while read -r seconds spec; do
        say "STILL RUNNING after $seconds s: $1, $3: $spec"
      done
  fi
  [ -s "$log.ledger" ] || [ "$failed" -gt 0 ] || rm "$log.log" "$log.ledger"
  echo "$1 $passed $failed $unfinished" >>"$scratch/$stage.tally"
}

# queue_files DEVICE/HOST SCHEDULE TOOL FILE...: once the time is up, it starts no process for them.
queue_files() {
  local file
  for file in "${@:4}"; do
    if [ "$SECONDS" -lt "$deadline" ]; then
      in_pool "$pool" run_file "$1" "$2" "$file" "$3"
    else
      file=${file#spec/}
      echo "$1 0 0 ${file%_spec.lua}" >>"$scratch/$stage.tally"
    fi
  done
}

# Each process that opens a GPU takes some hundreds of MiB on it, besides its arrays.
start_specs() {
  : "${absent:=$(absent_tags)}"
  pool=$(at_a_time "$cores" 2)
  : >"$scratch/$stage.tally"
}

# Waits for the stage's runs, and reports their totals.
finish_specs() {
  local pairing passed failed unfinished
  wait
  for pairing in $(pairings); do
    read -r passed failed unfinished < <(awk -v pairing="$pairing" '
      $1 == pairing { runs++; passed += $2; failed += $3; if ($4 != "" && !seen[$4]++) files = files " " $4 }
      END { if (runs) print passed, failed, files }' "$scratch/$stage.tally") || continue
    say "${pairing%/*} (${natures[${pairing%/*}]}), ${pairing#*/}: $passed passed, $failed failed"
    [ -z "$unfinished" ] || note_cut "$pairing: $unfinished"
    [ $((passed + failed)) -gt 0 ] || [ -n "$unfinished" ] || note_failure "$pairing: no spec ran"
  done
  rm "$scratch/$stage.tally"
}

stage_smoke() {
  local pairing
  start_specs
  for pairing in $(pairings); do
    queue_files "$pairing" small "" spec/survey/smoke_spec.lua
  done
  finish_specs
}

# queue_survey FILE...: only a real GPU has time for sizes that get the code of large launches by themselves.
queue_survey() {
  local pairing schedule schedules
  for pairing in $(pairings); do
    local -x SPEC_SCALE=large
    schedules=small
    [ "${natures[${pairing%/*}]}" = GPU ] || SPEC_SCALE=small schedules="small large"
    for schedule in $schedules; do
      queue_files "$pairing" "$schedule" "" "$@"
    done
  done
}

stage_kinds() {
  start_specs
  [ "${#gpus[@]}" -eq "${#devices[@]}" ] || say "Sizes are small on a device that is no GPU, so no array there passes 2^31."
  # The huge arrays have a pool of their own, which leaves memory for the rest.
  (
    pool=$(at_a_time "$cores" 32)
    queue_survey "${huge[@]}"
    wait
  ) &
  pool=$((pool + 1))
  queue_survey "${kinds[@]}"
  finish_specs
}

stage_specs() {
  local pairing schedule
  start_specs
  for pairing in $(pairings); do
    for schedule in gpu own; do
      [[ $pairing/$schedule != native*/gpu ]] || schedule=cpu
      queue_files "$pairing" "$schedule" "" "${specs[@]}"
    done
  done
  finish_specs
}

# can_sanitize DEVICE: it refuses some virtual machines, and a driver that is not NVIDIA's.
can_sanitize() {
  local log=$logs/$stage/${1/:/-}-trial.log
  # shellcheck disable=SC2086
  in_time env LUA_GPU_DEVICE="$1" "$sanitizer" $SANITIZER_OPTIONS \
    tools/with-host "${hosts[0]}" -e 'require("gpu").array({ 1 }):totable()' >"$log" 2>&1 && return
  note_cut "$1, where compute-sanitizer did not get through an upload: $(grep -v COMPUTE-SANITIZER "$log" | head -n 1)"
  return 1
}

# The survey again, at its small sizes and with the code of both sizes of launch, under each tool in turn.
stage_sanitizer() {
  local device tool schedule usable=()
  if ! sanitizer=$(PATH=$PATH:$(tools/find-toolkit)/bin command -v compute-sanitizer); then
    say "compute-sanitizer is absent."
    return
  fi
  start_specs
  for device in ${spec_hosts[0]:+"${devices[@]}"}; do
    if [[ $device = cuda* ]] && can_sanitize "$device"; then
      usable+=("$device")
    fi
  done
  for tool in memcheck racecheck synccheck; do
    for device in "${usable[@]}"; do
      for schedule in large small; do
        queue_files "$device/${spec_hosts[0]}" "$schedule" "$tool" "${kinds[@]}"
      done
    done
  done
  finish_specs
}
