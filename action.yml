name: ctxrig audit
description: Measure what a repository loads into Claude Code's context, and fail when it grows
branding:
  icon: bar-chart-2
  color: orange

inputs:
  path:
    description: The repository's folder in the workspace
    default: .
  cli:
    description: The Claude Code release to run. Pin the one that wrote the baseline
    default: latest
  model:
    description: The model to ask for; by default, the release's own
    default: ""
  budget:
    description: Fail if more tokens than this load at launch
    default: ""
  baseline:
    description: Fail if memory has grown since this file was written
    default: ""
  tolerance:
    description: The growth to allow over the baseline, in tokens or as a share
    default: 1%

runs:
  using: composite
  steps:
    - name: Identify the source
      id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock build.rs src scenarios -type f | sort | xargs cat | shasum -a 256)
        echo "digest=${digest%% *}" >> "$GITHUB_OUTPUT"

    - name: Restore ctxrig
      id: built
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/ctxrig/bin
        key: ctxrig-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}

    # From the action's folder, so that the audited repository's Cargo configuration has no say.
    - name: Build ctxrig
      if: steps.built.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        rustup toolchain install stable --profile minimal --no-self-update
        cargo +stable install --locked --force --path . --root "$RUNNER_TEMP/ctxrig"

    # Saved now, since a job that fails its budget saves nothing at its end.
    - name: Save ctxrig
      if: steps.built.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/ctxrig/bin
        key: ${{ steps.built.outputs.cache-primary-key }}

    - name: Audit
      shell: bash
      env:
        AUDIT_PATH: ${{ inputs.path }}
        AUDIT_CLI: ${{ inputs.cli }}
        AUDIT_MODEL: ${{ inputs.model }}
        AUDIT_BUDGET: ${{ inputs.budget }}
        AUDIT_BASELINE: ${{ inputs.baseline }}
        AUDIT_TOLERANCE: ${{ inputs.tolerance }}
      run: |
        options=(--all --format=md --annotations "--cli=$AUDIT_CLI")
        if [ -n "$AUDIT_MODEL" ]; then options+=("--model=$AUDIT_MODEL"); fi
        if [ -n "$AUDIT_BUDGET" ]; then options+=("--budget=$AUDIT_BUDGET"); fi
        if [ -n "$AUDIT_BASELINE" ]; then options+=("--baseline=$AUDIT_BASELINE" "--tolerance=$AUDIT_TOLERANCE"); fi
        "$RUNNER_TEMP/ctxrig/bin/ctxrig" audit "${options[@]}" -- "$AUDIT_PATH" >> "$GITHUB_STEP_SUMMARY"
