#!/usr/bin/env bash
# Has each adapter require the library at HEAD. Users' builds ignore the adapters'
# replace lines, so run this when an adapter needs something new from the library, on
# a commit that will be published as it is, and commit the result.
set -euo pipefail
cd "$(dirname "$0")/.."

library=$(go list -m)
commit=$(git rev-parse HEAD)
version=v0.0.0-$(TZ=UTC git show --no-patch --format=%cd --date=format-local:%Y%m%d%H%M%S HEAD)-${commit:0:12}

# The tests and the benchmarks import the adapters, and so must keep up with them.
for module in redlock*/go.mod integration/adapters/go.mod bench/go.mod; do
	go mod edit -require "$library@$version" "$module"
done
echo "$library $version"
