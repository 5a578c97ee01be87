#!/usr/bin/env bash
# Runs go vet, golangci-lint and shellcheck, and checks that the released Go API still holds.
set -euo pipefail
cd "$(dirname "$0")/.."

# As for a release, so that the linters and the tests' own builds share one cache.
GOFLAGS="$(go env GOFLAGS) -trimpath"
export CGO_ENABLED=0 GOFLAGS

go vet ./...
"$(go -C tools tool -n golangci-lint)" run
for package in $(go list -f '{{if .GoFiles}}{{.ImportPath}}{{end}}' ./...); do
  grep -qF "\"**/${package#mrfs/}/*.go\"" .golangci.yml || { echo "$package has no list of allowed imports in .golangci.yml" >&2; exit 1; }
done
find .ci/run scripts testdata/released -type f \( -name '*.sh' -o -name run \) -exec shellcheck -x {} +

# apidiff exits 0 whatever it finds. At a release, renew the snapshot with: apidiff -m -w api mrfs
broken=$("$(go -C tools tool -n apidiff)" -m -incompatible testdata/released/api mrfs 2> >(grep -v '^Ignoring internal' >&2))
if [[ -n $broken ]]; then
  printf 'These changes break programs that use the released API:\n%s\n' "$broken" >&2
  exit 1
fi
