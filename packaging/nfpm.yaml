# release.sh runs nfpm in a folder that has the built programs.
name: nodewake
arch: ${ARCH}
platform: linux
version: ${VERSION}
section: admin
priority: optional
maintainer: The nodewake authors
homepage: https://github.com/nodewake/nodewake
license: Apache-2.0
description: |-
  Event-driven autoscaler for Slurm on AWS
  The command line, the head node's agent and slurmctld's hooks. Nothing
  changes in Slurm until "nodewake install" is run.

# Slurm is no dependency: many sites build their own, and most commands need none.
contents:
  - {src: nodewake, dst: /usr/bin/nodewake}
  - {src: nodewake-agent, dst: /usr/bin/nodewake-agent}
  - {src: nodewake-hook, dst: /usr/bin/nodewake-hook}
  - {src: completions/nodewake.bash, dst: /usr/share/bash-completion/completions/nodewake}
  - {src: completions/nodewake.fish, dst: /usr/share/fish/vendor_completions.d/nodewake.fish}
  - {src: completions/nodewake.zsh, dst: /usr/share/zsh/vendor-completions/_nodewake, packager: deb}
  - {src: completions/nodewake.zsh, dst: /usr/share/zsh/site-functions/_nodewake, packager: rpm}
  - {dst: /usr/share/doc/nodewake, type: dir}
  - {src: README.md, dst: /usr/share/doc/nodewake/README.md}
  - {src: CHANGELOG.md, dst: /usr/share/doc/nodewake/CHANGELOG.md}
  - {src: docs, dst: /usr/share/doc/nodewake/docs, type: tree}
  - {src: examples, dst: /usr/share/doc/nodewake/examples, type: tree}
  - {src: LICENSE, dst: /usr/share/doc/nodewake/copyright, packager: deb}
  - {src: LICENSE, dst: /usr/share/licenses/nodewake/LICENSE, type: license, packager: rpm}

scripts:
  postinstall: packaging/after-install.sh
  preremove: packaging/before-removal.sh
