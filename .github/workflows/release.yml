name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    # The packages come from the image's own build, so both hold the same program.
    - name: Build the packages and the image
      run: |
        docker build --target build --tag drover-build .
        docker cp "$(docker create drover-build)":/src/build/packages "$RUNNER_TEMP/packages"
        docker build --tag "drover:${GITHUB_REF_NAME#v}" .
    - name: Check the version, and expand the examples under a uid that the image does not know
      run: |
        drover() {
          docker run --rm --read-only --user 4711 --tmpfs /tmp --tmpfs /var/cache/drover --volume "$PWD/examples:/examples:ro" \
            "drover:${GITHUB_REF_NAME#v}" "$@"
        }
        test "$(drover --version)" = "drover ${GITHUB_REF_NAME#v}"
        drover expand /examples/hub --repo https://git.example.test/fleet.git=/examples >/dev/null
        docker run --rm --entrypoint test "drover:${GITHUB_REF_NAME#v}" -s /usr/share/doc/drover/notices/console.gz
    - name: Save the image
      working-directory: ${{ runner.temp }}/packages
      run: |
        docker save "drover:${GITHUB_REF_NAME#v}" | gzip >"drover-image-${GITHUB_REF_NAME#v}.tar.gz"
        sha256sum drover* >SHA256SUMS
      shell: bash
    - uses: actions/upload-artifact@v4
      with:
        name: packages
        path: ${{ runner.temp }}/packages
        if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
    - uses: actions/download-artifact@v4
      with:
        name: packages
    - run: gh release create "$GITHUB_REF_NAME" ./* --draft --verify-tag --generate-notes
      env:
        GH_REPO: ${{ github.repository }}
        GH_TOKEN: ${{ github.token }}
