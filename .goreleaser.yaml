version: 2

before:
  hooks:
    - make --no-print-directory dist-extras

builds:
  - main: ./cmd/machinetui
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/machinetui/machinetui/internal/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - name_template: "{{ .ProjectName }}_{{ .Os }}_{{ .Arch }}"
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/*.md
      - docs/contributing/*.md
      - docs/*.svg
      - docs/rbac/*.yaml
      - {src: bin/extras/completions/*, dst: completions, strip_parent: true}
      # Windows has no links that an archive could carry.
      - src: '{{ if ne .Os "windows" }}bin/extras/*-machinetui{{ else }}LICENSE{{ end }}'
        strip_parent: true

nfpms:
  - formats: [deb, rpm]
    homepage: &homepage https://github.com/machinetui/machinetui
    description: &description Watch, guide and triage the move from Machine API to Cluster API
    maintainer: The machinetui maintainers
    license: Apache-2.0
    contents:
      - {src: machinetui, dst: /usr/bin/oc-machinetui, type: symlink}
      - {src: machinetui, dst: /usr/bin/kubectl-machinetui, type: symlink}
      - {src: bin/extras/completions/machinetui.bash, dst: /usr/share/bash-completion/completions/machinetui}
      - {src: bin/extras/completions/machinetui.fish, dst: /usr/share/fish/vendor_completions.d/machinetui.fish}
      - {src: bin/extras/completions/machinetui.zsh, dst: /usr/share/zsh/vendor-completions/_machinetui, packager: deb}
      - {src: bin/extras/completions/machinetui.zsh, dst: /usr/share/zsh/site-functions/_machinetui, packager: rpm}
      - {src: LICENSE, dst: /usr/share/doc/machinetui/LICENSE}
      - {src: "*.md", dst: /usr/share/doc/machinetui/}
      - {src: docs/*.md, dst: /usr/share/doc/machinetui/docs/}
      - {src: docs/contributing/*.md, dst: /usr/share/doc/machinetui/docs/contributing/}
      - {src: docs/rbac/*.yaml, dst: /usr/share/doc/machinetui/docs/rbac/}

checksum:
  name_template: checksums.txt

krews:
  - homepage: *homepage
    short_description: Dashboard for Machine API and Cluster API
    description: *description
    url_template: https://github.com/machinetui/machinetui/releases/download/{{ .Tag }}/{{ .ArtifactName }}
    skip_upload: true
    repository: {owner: machinetui, name: machinetui}

release:
  github: {owner: machinetui, name: machinetui}
  extra_files:
    - glob: dist/krew/machinetui.yaml

changelog:
  disable: true
