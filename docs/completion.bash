# Written from the parameter tables by `cmake --build build --target manual`.
# shellcheck shell=bash
_tessera() {
  local typed=$2 previous=$3 words=
  if ((COMP_CWORD == 1)); then
    words='unmix pool synth transform anomalies targets cover plumes stereo detect detect-train prefilter-train tune landmarks landmarks-train expression-train classify classify-train falls falls-train ipu mcu plan run submit cancel status summarize find clean info export report doctor --help --version'
  elif [[ $typed == -* ]]; then
    case ${COMP_WORDS[1]} in
      unmix) words='--output --variable --band-axis --shape --scale --nodata --valid-range --wavelengths --window --mask --use-bands --exclude-wavelengths --screen --estimator --false-alarm --criterion --keep-bands --write-cube --endmembers --shade --constraint --extractor --restarts --library --library-scale --max-angle --truth --stop-after --repeat --reduce --tile-lines --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      pool) words='--output --endmembers --grid --variable --band-axis --shape --scale --nodata --valid-range --wavelengths --window --mask --use-bands --exclude-wavelengths --screen --estimator --false-alarm --criterion --extractor --restarts --library --library-scale --max-angle --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      synth) words='--output --lines --samples --bands --type --interleave --scale --materials --library --concentration --pure-pixels --snr --absorption --plume --noise --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      transform) words='--output --method --components --denoise --background --variable --band-axis --shape --scale --nodata --valid-range --wavelengths --window --mask --use-bands --exclude-wavelengths --screen --reduce --tile-lines --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      anomalies) words='--output --window-sizes --background --threshold --min-pixels --truth --variable --band-axis --shape --scale --nodata --valid-range --wavelengths --window --mask --use-bands --exclude-wavelengths --screen --reduce --tile-lines --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      targets) words='--output --spectra --pick --method --library-scale --background --threshold --min-pixels --truth --variable --band-axis --shape --scale --nodata --valid-range --wavelengths --window --mask --use-bands --exclude-wavelengths --screen --reduce --tile-lines --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      cover) words='--output --library --classes --library-scale --method --max-classes --min-fraction --max-fraction --min-shade --max-shade --max-rmse --min-gain --normalise-shade --draws --draw-size --variable --band-axis --shape --scale --nodata --valid-range --wavelengths --window --mask --use-bands --exclude-wavelengths --screen --reduce --tile-lines --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      plumes) words='--output --absorption --noise --background-mask --pool-columns --albedo --iterations --threshold --min-pixels --truth --variable --band-axis --shape --scale --nodata --valid-range --wavelengths --window --mask --use-bands --exclude-wavelengths --screen --reduce --tile-lines --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      stereo) words='--output --layout --method --disparities --min-disparity --pattern --window --clip --paths --p1 --p2 --subpixel --left-right-check --speckle --fill --median --confidence --strip-rows --calibration --right-calibration --distortion --calibration-unit --write-rectified --truth --truth-scale --mask --bad-error --bad-error-percent --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      detect) words='--output --model --threshold --overlap --prefilter --prefilter-threshold --parts --regress-boxes --only --annotations --precision --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      detect-train) words='--output --annotations --class --negatives --components --part-count --part-size --cost --rounds --examples --checkpoint-seconds --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      prefilter-train) words='--output --model --examples --rounds --cost --prune --only --annotations --precision --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      tune) words='--output --model --threshold --overlap --prefilter --thresholds --max-ap-loss --enough-pruned --only --annotations --precision --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      landmarks) words='--output --model --method --boxes --expressions --truth --min-face --min-confidence --sequence --detect-every --no-smoothing --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      landmarks-train) words='--output --shape-model --negatives --perturbations --checkpoint-seconds --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      expression-train) words='--output --model --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      classify) words='--output --model --score --passes --keep-known --truth --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      classify-train) words='--output --keep-known --unknown --validation --side --hidden --dropout --rotation --grey --no-mirror --epochs --batch --learning-rate --weight-decay --checkpoint-seconds --reduce --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      falls) words='--output --model --labels --stride --threshold --posture-change --stillness --impact --rate --columns --units-per-g --time-column --label-column --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      falls-train) words='--output --units --layers --window --frame --test-subjects --validation-subjects --class-weights --tilt --stretch --mirror-axis --rate --columns --units-per-g --time-column --label-column --epochs --batch --learning-rate --weight-decay --checkpoint-seconds --reduce --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      ipu) words='--output --core --disparities --accelerators --hamming-units --clock-mhz --set --schedule --width --height --layout --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      mcu) words='--output --model --target --firmware --weights --units --layers --window --set --stride --threshold --posture-change --stillness --impact --rate --columns --units-per-g --time-column --label-column --memory --gpu-memory --kernels --seed --compress --overwrite --quiet --json --help' ;;
      plan) words='--retry-failed --redo-outdated --adopt --all --json --quiet --help' ;;
      run) words='--retry-failed --redo-outdated --adopt --fail-fast --no-wait --point --exit-note --json --quiet --help' ;;
      submit) words='--dry-run --wait --after --retry-failed --redo-outdated --fail-fast --json --quiet --help' ;;
      cancel) words='--json --quiet --help' ;;
      status) words='--json --quiet --help' ;;
      summarize) words='--adopt --json --quiet --help' ;;
      find) words='--json --quiet --help' ;;
      clean) words='--delete --json --quiet --help' ;;
      info) words='--variable --band-axis --shape --scale --nodata --valid-range --wavelengths --window --mask --use-bands --exclude-wavelengths --json --scan --help' ;;
      export) words='--output --dataset --index --colour --draw --fps --include-filled --max-depth --min-confidence --overwrite --json --quiet --help' ;;
      report) words='--output --overwrite --json --quiet --help' ;;
      doctor) words='--json --help' ;;
    esac
  else
    case "${COMP_WORDS[1]} $previous" in
      'unmix --band-axis') words='auto first middle last' ;;
      'unmix --nodata') words='none' ;;
      'unmix --screen') words='on off' ;;
      'unmix --estimator') words='hfc nwhfc hysime' ;;
      'unmix --criterion') words='variance snr id' ;;
      'unmix --keep-bands') words='all auto' ;;
      'unmix --constraint') words='fcls nnls ucls scaled' ;;
      'unmix --extractor') words='refined vca atgp nfindr' ;;
      'unmix --library-scale') words='auto' ;;
      'unmix --stop-after') words='statistics endmembers abundances' ;;
      'unmix --reduce') words='auto nccl mpi' ;;
      'unmix --tile-lines') words='auto' ;;
      'pool --band-axis') words='auto first middle last' ;;
      'pool --nodata') words='none' ;;
      'pool --screen') words='on off' ;;
      'pool --estimator') words='hfc nwhfc hysime' ;;
      'pool --criterion') words='variance snr id' ;;
      'pool --extractor') words='refined vca atgp nfindr' ;;
      'pool --library-scale') words='auto' ;;
      'synth --type') words='uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64' ;;
      'synth --interleave') words='bsq bil bip' ;;
      'synth --snr') words='inf' ;;
      'transform --method') words='pca mnf' ;;
      'transform --components') words='auto' ;;
      'transform --band-axis') words='auto first middle last' ;;
      'transform --nodata') words='none' ;;
      'transform --screen') words='on off' ;;
      'transform --reduce') words='auto nccl mpi' ;;
      'transform --tile-lines') words='auto' ;;
      'anomalies --threshold') words='auto' ;;
      'anomalies --band-axis') words='auto first middle last' ;;
      'anomalies --nodata') words='none' ;;
      'anomalies --screen') words='on off' ;;
      'anomalies --reduce') words='auto nccl mpi' ;;
      'anomalies --tile-lines') words='auto' ;;
      'targets --method') words='ace mf sam' ;;
      'targets --library-scale') words='auto' ;;
      'targets --threshold') words='auto' ;;
      'targets --band-axis') words='auto first middle last' ;;
      'targets --nodata') words='none' ;;
      'targets --screen') words='on off' ;;
      'targets --reduce') words='auto nccl mpi' ;;
      'targets --tile-lines') words='auto' ;;
      'cover --library-scale') words='auto' ;;
      'cover --method') words='mesma monte-carlo' ;;
      'cover --band-axis') words='auto first middle last' ;;
      'cover --nodata') words='none' ;;
      'cover --screen') words='on off' ;;
      'cover --reduce') words='auto nccl mpi' ;;
      'cover --tile-lines') words='auto' ;;
      'plumes --pool-columns') words='auto all' ;;
      'plumes --threshold') words='auto' ;;
      'plumes --band-axis') words='auto first middle last' ;;
      'plumes --nodata') words='none' ;;
      'plumes --screen') words='on off' ;;
      'plumes --reduce') words='auto nccl mpi' ;;
      'plumes --tile-lines') words='auto' ;;
      'stereo --layout') words='separate side-by-side top-bottom' ;;
      'stereo --method') words='sgm census' ;;
      'stereo --disparities') words='auto' ;;
      'stereo --pattern') words='checker24 grid16 dense48' ;;
      'stereo --window') words='auto' ;;
      'stereo --clip') words='off' ;;
      'stereo --paths') words='4 8' ;;
      'stereo --subpixel') words='auto on off' ;;
      'stereo --left-right-check') words='auto on off' ;;
      'stereo --speckle') words='auto on off' ;;
      'stereo --fill') words='auto on off' ;;
      'stereo --median') words='auto on off' ;;
      'stereo --confidence') words='auto on off' ;;
      'stereo --strip-rows') words='auto' ;;
      'stereo --distortion') words='auto pinhole equidistant' ;;
      'stereo --calibration-unit') words='m cm mm' ;;
      'stereo --truth-scale') words='auto' ;;
      'detect --threshold') words='auto model' ;;
      'detect --precision') words='exact fast' ;;
      'detect-train --components') words='auto' ;;
      'detect-train --part-count') words='auto' ;;
      'detect-train --cost') words='auto' ;;
      'prefilter-train --precision') words='exact fast' ;;
      'tune --threshold') words='auto model' ;;
      'tune --precision') words='exact fast' ;;
      'landmarks --method') words='drmf rlms' ;;
      'classify --score') words='dropout softmax logit distance' ;;
      'classify-train --reduce') words='auto nccl mpi' ;;
      'falls-train --frame') words='wearer sensor' ;;
      'falls-train --mirror-axis') words='x y z none' ;;
      'falls-train --reduce') words='auto nccl mpi' ;;
      'ipu --layout') words='separate side-by-side top-bottom' ;;
      'mcu --firmware') words='plain tuned' ;;
      'mcu --weights') words='ram flash' ;;
      'info --band-axis') words='auto first middle last' ;;
      'info --nodata') words='none' ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}
# Where no word fits, bash offers the names of files.
complete -o default -F _tessera tessera
