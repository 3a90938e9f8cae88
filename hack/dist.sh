#!/bin/sh
# Builds one static, stripped archive for each platform, and their checksums, in dist/.
# Usage: hack/dist.sh VERSION LDFLAGS OS/ARCH...
set -eu

version=$1 ldflags=$2
shift 2
cd "$(dirname "$0")/.."
rm -rf dist

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=machinetui_${version}_${os}_${arch}
	echo "$name"
	mkdir -p "dist/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch "${GO:-go}" build -trimpath -ldflags "-s -w $ldflags" -o "dist/$name/" ./cmd/machinetui
	cp LICENSE README.md "dist/$name"
	if [ "$os" = windows ]; then
		"${GO:-go}" run ./hack/zip "dist/$name" "dist/$name.zip"
	else
		# The variable keeps macOS from adding its ._ files.
		COPYFILE_DISABLE=1 tar -czf "dist/$name.tar.gz" -C "dist/$name" LICENSE README.md machinetui
	fi
	rm -r "dist/$name"
done

cd dist
if command -v sha256sum >/dev/null; then
	sha256sum machinetui_* >checksums.txt
else
	shasum -a 256 machinetui_* >checksums.txt
fi
