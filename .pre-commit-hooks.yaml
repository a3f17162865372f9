- id: apportion-render
  name: apportion render --check
  description: Fail when out/ is stale, or an environment does not pass the gate and the checks.
  language: python
  entry: apportion render --check
  pass_filenames: false
  always_run: true # a spec can include any file, and deletions count too

- id: apportion-validate
  name: apportion validate
  description: Judge changed manifests one by one, as the API server would. Set `files` to your manifests.
  language: python
  entry: apportion validate --only server
  types: [yaml]
  require_serial: true
