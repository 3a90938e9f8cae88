#!/usr/bin/env bash
# Fails if a public package has changed incompatibly since the released commit.
# Usage: apidiff.sh APIDIFF CACHE COMMIT PACKAGE...
set -euo pipefail

apidiff=$1
commit=$3
# The released API is worked out once, and kept for this commit and this Go.
released=$2/$commit-$(go env GOVERSION)
shift 3

if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
	echo "apidiff: SKIPPED, nothing was compared: this checkout lacks the released commit $commit." >&2
	echo "apidiff: in a shallow clone, run git fetch --unshallow and try again." >&2
	exit 0
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$released"

status=0
for package in "$@"; do
	if [[ ! -f $released/$package ]]; then
		[[ -f $work/go.mod ]] || git archive "$commit" | tar -x -C "$work"
		(cd "$work" && "$apidiff" -w "$package.api" "./$package")
		mv "$work/$package.api" "$released/$package"
	fi
	changes=$("$apidiff" -incompatible "$released/$package" "./$package")
	if [[ -n $changes ]]; then
		printf 'apidiff: %s is not compatible with %s:\n%s\n' "$package" "$commit" "$changes" >&2
		status=1
	else
		echo "apidiff: $package is compatible with $commit"
	fi
done
exit $status
