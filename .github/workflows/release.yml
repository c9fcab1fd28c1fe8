name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, platform: linux-x64 }
          - { runner: ubuntu-22.04-arm, platform: linux-arm64 }
          - { runner: macos-latest, platform: macos-arm64 }
          - { runner: macos-15-intel, platform: macos-x64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - run: cargo build --locked --release
      - name: Measure with the binary before shipping it
        run: target/release/ctxrig measure --runs 1
      - run: tar czf ctxrig-${{ matrix.platform }}.tar.gz LICENSE README.md -C target/release ctxrig
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: ctxrig-*.tar.gz
  publish:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum ctxrig-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes ctxrig-*.tar.gz SHA256SUMS
